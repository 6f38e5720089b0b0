"""Scenarios on data.csv that need many processes. Each is forked from this one, which has paid for the imports."""

import contextlib
import gc
import io
import json
import os
import random
import signal
import sys
import time
from collections import Counter
from pathlib import Path

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"):
    os.environ[variable] = "1"  # A thread pool does not survive a fork.

from fewlabel.cli.app import run  # noqa: E402
from fewlabel.job.job import Job  # noqa: E402

KINDS = ["ham", "spam", "eggs"]


def start(*arguments, cpu_seconds=0.0):
    """Fork a command. With `cpu_seconds`, the kernel ends it after that much work, with no chance to clean up."""
    reading, writing = os.pipe()
    if not (child := os.fork()):
        try:
            os.dup2(writing, 1)
            os.dup2(writing, 2)
            signal.setitimer(signal.ITIMER_PROF, cpu_seconds)
            os._exit(run(list(arguments)))
        finally:
            os._exit(70)
    os.close(writing)
    return child, os.fdopen(reading)


def finish(child, output):
    with output:
        printed = output.read()
    _, status, usage = os.wait4(child, 0)
    return os.waitstatus_to_exitcode(status), printed, usage.ru_utime + usage.ru_stime


def write_answers(path, rows):
    answers = {row: KINDS[row % 3] for row in rows}
    Path(path).write_text("row,label\n" + "".join(f"{row},{label}\n" for row, label in answers.items()))
    return answers


def warm_up():
    write_answers("warm.csv", range(30))
    with contextlib.redirect_stdout(io.StringIO()):
        assert run(["answer", "data.csv", "warm.csv", "--job", "warm"]) == 0
    gc.freeze()  # Or each child copies every page that its collector touches.


def kills():
    """Kill `answer` 100 times: by turns after a random amount of work, and within moments of a write's start."""
    chance, counts, confirmed = random.Random(0), Counter(), write_answers("todo.csv", range(5))
    *_, whole = finish(*start("answer", "data.csv", "todo.csv"))
    journal = Path("data.csv.fewlabel/job.sqlite-journal")
    for turn in range(3, 250):
        answers = write_answers("todo.csv", [2 * turn, 2 * turn + 1])
        child, output = start("answer", "data.csv", "todo.csv", cpu_seconds=chance.uniform(0, whole) * (turn % 2))
        if not turn % 2:
            while not journal.exists() and not os.waitid(os.P_PID, child, os.WEXITED | os.WNOHANG | os.WNOWAIT):
                time.sleep(0.0005)
            time.sleep(chance.choice([0, 0.001, 0.01]) * chance.random())
            os.kill(child, signal.SIGKILL)
        status, printed, _ = finish(child, output)
        assert status <= 0, printed
        counts["in a transaction"] += journal.exists()
        stored = Job.open("data.csv").labeler.answers
        saved = answers.items() <= stored.items()
        assert saved or not answers.keys() & stored.keys(), "only a part of the file was saved"
        assert saved or "Took" not in printed, "a confirmed answer was lost"
        confirmed |= answers if saved else {}
        assert stored == confirmed
        if status < 0:
            counts["killed"] += 1
            counts["after confirming" if "Took" in printed else "after saving" if saved else "before saving"] += 1
        if counts["killed"] == 100:
            break
    return counts


def crowd():
    statuses = []
    for turn in range(3):
        names = {f"todo{person}.csv": 20 * turn + 5 * person for person in range(4)}
        for name, first in names.items():
            write_answers(name, range(first, first + 5))
        statuses += [finish(*child)[0] for child in [start("answer", "data.csv", name) for name in names]]
    return statuses


def askers():
    """Three people ask at once on a new job, and three more once it has started."""
    commands = [["ask", "data.csv", "--others", "-n", "10", "-o", f"asked{person}.csv"] for person in range(6)]
    return [finish(*child)[0] for some in (commands[:3], commands[3:]) for child in [start(*one) for one in some]]


def interrupt():
    # Ctrl-C after some work, however busy the machine is.
    signal.signal(signal.SIGPROF, lambda *_: signal.raise_signal(signal.SIGINT))
    signal.signal(signal.SIGINT, signal.default_int_handler)
    arguments = "simulate data.csv --truth kind --max-error none --batch-size 1 --json"
    return finish(*start(*arguments.split(), cpu_seconds=0.3))[:2]


if __name__ == "__main__":
    warm_up()
    print(json.dumps(globals()[sys.argv[1]]()))
