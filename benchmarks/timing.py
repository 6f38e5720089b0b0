"""Wall time of a call, and wall time and peak memory of a process."""

import json
import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

FEWLABEL = str(Path(sys.executable).with_name("fewlabel"))


class Cost(NamedTuple):
    """What a process took, and what it printed."""

    seconds: float
    gigabytes: float
    output: str


def seconds(call: Callable[[], object]) -> float:
    """Return the wall time of a call."""
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def process(*command: object, **environment: str) -> Cost:
    """Run a command to its end, and stop the benchmark if it fails."""
    # Linux counts the memory of a process's parent toward its peak, so this file runs as a small parent in between.
    run = subprocess.run(
        [sys.executable, "-P", __file__, *map(str, command)],
        capture_output=True,
        text=True,
        env=os.environ | environment,
    )
    if run.returncode:
        raise SystemExit(f"{' '.join(map(str, command))} failed:\n{run.stderr}")
    return Cost(*json.loads(run.stdout))


def fewlabel(*arguments: object, **environment: str) -> Cost:
    """Run the command line."""
    return process(FEWLABEL, *arguments, **environment)


def duration(value: float) -> str:
    """Write seconds with two or three digits."""
    if value < 0.1:
        return f"{1000 * value:.2g} ms" if value < 0.01 else f"{1000 * value:.0f} ms"
    return f"{value:.{2 if value < 10 else 1}f} s"


def _measure(command: list[str]) -> Cost:
    start = time.perf_counter()
    output = subprocess.check_output(command, text=True)
    elapsed, peak = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    return Cost(elapsed, peak * (1 if sys.platform == "darwin" else 1024) / 1e9, output)


if __name__ == "__main__":
    print(json.dumps(_measure(sys.argv[1:])))
