"""Time from a key press to the next row on the labeling page, on all 70,000 MNIST digits.

`fewlabel label` runs as a process of its own, and a simulated person answers in the system's Chromium. The clock runs
inside the page, from the key event to the end of the first frame that shows the next row, picture included. After
each answer, another connection checks that it is in the job's file.
"""

import re
import shutil
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from playwright.sync_api import Page, sync_playwright

from benchmarks.common import load_mnist, parser, print_table
from fewlabel.job.store import Store
from fewlabel.loop.events import Answered, SecondLook

STOPWATCH = """() => {
  const $ = id => document.getElementById(id);
  window.showing = () => $("question").hidden ? null : Number($("row-name").textContent.slice(4));
  addEventListener("keydown", key => {
    const [before, stage] = [$("row").firstChild, document.body.dataset.stage];
    window.lap = new Promise(resolve => {
      const changes = new MutationObserver(() => {
        if ($("finished").hidden && (showing() === null || $("row").firstChild === before)) return;
        changes.disconnect();
        // A task that is queued from a frame's callback runs once that frame is painted.
        requestAnimationFrame(() => setTimeout(() => resolve([stage, performance.now() - key.timeStamp, showing()])));
      });
      changes.observe($("work"), {subtree: true, childList: true, attributes: true});
    });
  }, {capture: true});
}"""


@contextmanager
def served(path: Path, *flags: str) -> Iterator[str]:
    """Run `fewlabel label`, and yield its link."""
    command = [sys.executable, "-c", "from fewlabel.cli import main; main()", "label", str(path), "--no-browser"]
    with subprocess.Popen([*command, *flags], stdout=subprocess.PIPE, text=True) as server:
        try:
            yield next(found[0] for line in server.stdout or () if (found := re.search(r"http://\S+", line)))
        finally:
            server.terminate()


def answer_all(page: Page, store: Store, truth: np.ndarray, pause: float) -> dict[str, list[float]]:
    """Finish the job, and return each answer's milliseconds by stage."""
    page.wait_for_selector("#row img")
    page.evaluate(STOPWATCH)
    times, seen, row = defaultdict(list), 0, page.evaluate("showing()")
    while row is not None:
        time.sleep(pause)
        page.keyboard.press(str(truth[row]))
        stage, milliseconds, following = page.evaluate("lap")
        events = store.read(seen)
        seen += len(events)
        stored = [(event.row, event.label) for event in events if isinstance(event, Answered | SecondLook)]
        if stored != [(row, str(truth[row]))]:
            raise SystemExit(f"The page moved on from row {row}, but its answer is not on disk.")
        times[stage].append(milliseconds)
        row = following
    return times


def bare_saves(folder: Path) -> list[float]:
    """Return the milliseconds that this disk takes to keep an answer, with no page and no model."""
    store, times = Store(), []
    store.keep(folder)
    for row in range(100):
        start = time.perf_counter()
        store.append([Answered(row, "0")])
        times.append(1000 * (time.perf_counter() - start))
    return times


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--budget", type=int, default=300, help="the job's budget, in answers")
    options.add_argument("--pause", type=float, default=0.3, help="the seconds that the person looks at each row")
    given = options.parse_args()
    components, truth = load_mnist(given.data)
    with TemporaryDirectory() as scratch, sync_playwright() as playwright:
        path, vectors, folder = (Path(scratch) / name for name in ("digits.npy", "components.npy", "job"))
        with np.load(given.data / "data" / "mnist.npz") as digits:
            np.save(path, np.concatenate([digits["X"], digits["X_test"]]).reshape(-1, 28, 28))
        np.save(vectors, components)
        flags = [
            f"--job={folder}",
            f"--embeddings={vectors}",
            f"--budget={given.budget}",
            "--classes=0,1,2,3,4,5,6,7,8,9",
        ]
        with (
            served(path, *flags) as link,
            playwright.chromium.launch(executable_path=shutil.which("chromium")) as browser,
        ):
            page = browser.new_page()
            page.goto(link)
            page.click("#start")
            store = Store.find(folder)
            assert store is not None
            times = answer_all(page, store, truth, given.pause)
        lines = {f"Key to next row, {stage}": laps for stage, laps in times.items()}
        lines["Key to next row, whole job"] = [lap for laps in times.values() for lap in laps]
        lines["Saving an answer alone"] = bare_saves(Path(scratch) / "bare")
    print_table(
        ["", "Answers", "Median", "95th percentile", "Slowest"],
        (
            [name, len(laps), *(f"{ms:.0f} ms" for ms in np.percentile(laps, [50, 95, 100]))]
            for name, laps in lines.items()
        ),
    )


if __name__ == "__main__":
    main()
