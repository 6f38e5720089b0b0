"""Time from `fewlabel label` on a new large job to its first question, and the answers while its model is prepared.

A simulated person presses Enter on the first screen as soon as it shows, in the system's Chromium, which is already
running. Each job is stopped after a few answers. The models must have been downloaded.
"""

import shutil
import time
import zipfile
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from PIL import Image
from playwright.sync_api import Browser, sync_playwright

from benchmarks.common import parser, print_table
from benchmarks.page_latency import STOPWATCH, served
from benchmarks.speed_inputs import made_up_pool

ANSWERS, PAUSE = 40, 0.3


def texts(data: Path, folder: Path) -> Path:
    """Write 100,000 different texts, each of two support messages, and some with an emoji."""
    messages = pd.read_csv(data / "data" / "banking77.csv").text.to_numpy()
    first, second = np.random.default_rng(0).choice(messages, (2, 100_000))
    second[::50] += " 🙂"
    pd.DataFrame({"text": first + " " + second}).to_csv(folder / "texts.csv", index=False)
    return folder / "texts.csv"


def pictures(data: Path, folder: Path) -> Path:
    """Write 5,000 different pictures of traffic signs, each turned a little."""
    (folder / "signs").mkdir()
    with zipfile.ZipFile(data / "data" / "signs.zip") as archive:
        signs = [Image.open(archive.open(name)).resize((256, 256)) for name in archive.namelist() if ".png" in name]
    for row in range(5_000):
        signs[row % len(signs)].rotate(row // len(signs)).save(folder / "signs" / f"{row}.jpg")
    return folder / "signs"


def array(data: Path, folder: Path) -> Path:
    """Write a made-up array of 1,000,000 x 64."""
    np.save(folder / "array.npy", made_up_pool(1_000_000, 64)[0])
    return folder / "array.npy"


def first_questions(browser: Browser, path: Path) -> list[str]:
    """Return the seconds to the first screen and to the first question, the time of an answer, and the step shown."""
    with browser.new_page() as page:
        start = time.perf_counter()
        with served(path, "--classes=red,green,blue") as link:
            page.goto(link)
            page.wait_for_selector("#start")
            seconds = [time.perf_counter() - start]
            page.keyboard.press("Enter")
            page.wait_for_selector("#question")
            seconds.append(time.perf_counter() - start)
            page.evaluate(STOPWATCH)
            laps = []
            for answer in range(ANSWERS):
                time.sleep(PAUSE)
                page.keyboard.press("123"[answer % 3])
                laps.append(page.evaluate("lap")[1])
            return [*(f"{one:.1f} s" for one in seconds), f"{np.percentile(laps, 95):.0f} ms", page.inner_text("#step")]


def main() -> None:
    inputs: dict[str, Callable[[Path, Path], Path]] = {write.__name__: write for write in (texts, pictures, array)}
    arguments = parser(__doc__)
    arguments.add_argument("--only", nargs="+", choices=inputs, default=list(inputs), help="the inputs to time")
    options = arguments.parse_args()
    with (
        TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=shutil.which("chromium")) as browser,
    ):
        print_table(
            ["Input", "First screen", "First question", "Key to next row, 95th percentile", "The page then shows"],
            ([name, *first_questions(browser, inputs[name](options.data, Path(folder)))] for name in options.only),
        )


if __name__ == "__main__":
    main()
