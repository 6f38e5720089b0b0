"""scikit-learn's handwritten digits, as jobs that need no download."""

from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits

from fewlabel.job.job import Job
from fewlabel.job.simulation import Simulation, simulate

_PICTURE_SIZE = 128  # pixels; the digits have 8 by 8


def simulate_digits(folder: Path) -> Simulation:
    """Run the whole loop on the digits, whose files go into `folder`."""
    pixels, digits = load_digits(return_X_y=True)
    path = _write(folder, pixels, "digit", [str(digit) for digit in digits])
    return simulate(path, "digit", {"embeddings": path.with_suffix(".npy")})


def digits_job(folder: Path) -> Job:
    """Start a job in `folder` that shows the digits as pictures. It learns from their pixels, with no image model."""
    from PIL import Image

    pixels = load_digits().data
    (folder / "pictures").mkdir()
    names = [f"pictures/{row:04}.png" for row in range(len(pixels))]
    for name, ink in zip(names, pixels / pixels.max(), strict=True):
        picture = Image.fromarray((255 * (1 - ink)).astype(np.uint8).reshape(8, 8))
        picture.resize((_PICTURE_SIZE, _PICTURE_SIZE), Image.Resampling.BICUBIC).save(folder / name, compress_level=1)
    path = _write(folder, pixels, "picture", names)
    # In the order of the number keys, so that the key 1 answers 1.
    return Job.open(path, classes=list("1234567890"), embeddings=path.with_suffix(".npy"))


def _write(folder: Path, pixels: np.ndarray, column: str, cells: list[str]) -> Path:
    np.save(folder / "digits.npy", pixels)
    path = folder / "digits.csv"
    path.write_text("\n".join([column, *cells, ""]), encoding="utf-8")
    return path
