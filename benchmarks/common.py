"""What the benchmarks share: their options, the public data sets, a simulated person and Markdown tables."""

import argparse
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

#: Where the plots of the docs go.
IMAGES = Path(__file__).parents[1] / "docs" / "images"


def parser(description: str | None) -> argparse.ArgumentParser:
    """Return a command line parser that has the ``--data`` option."""
    result = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    result.add_argument("--data", type=Path, required=True, metavar="FOLDER", help="the folder of data/ and pools/")
    return result


def chosen_sections(
    arguments: argparse.ArgumentParser, sections: Sequence[Callable[..., None]]
) -> tuple[argparse.Namespace, list[Callable[..., None]]]:
    """Parse the command line, and return the options and the sections that it names, by default all."""
    by_name = {section.__name__: section for section in sections}
    arguments.add_argument("--only", nargs="+", choices=by_name, default=list(by_name), help="the sections to run")
    options = arguments.parse_args()
    return options, [by_name[name] for name in options.only]


def pool_names(data: Path) -> list[str]:
    """Return the names of the pools in the data folder."""
    return sorted(path.stem for path in (data / "pools").glob("*.npz"))


def load_pool(data: Path, name: str) -> tuple[np.ndarray, np.ndarray]:
    """Return a pool's float32 features and its class codes."""
    with np.load(data / "pools" / f"{name}.npz") as pool:
        return pool["X"].astype(np.float32), pool["y"].astype(int)


def load_mnist(data: Path, components: int = 50) -> tuple[np.ndarray, np.ndarray]:
    """Return all 70,000 digits as principal components, and their classes."""
    from sklearn.decomposition import PCA

    with np.load(data / "data" / "mnist.npz") as digits:
        pixels = np.concatenate([digits["X"], digits["X_test"]]).reshape(70_000, -1).astype(np.float32) / 255
        y = np.concatenate([digits["y"], digits["y_test"]]).astype(int)
    return PCA(components, svd_solver="covariance_eigh").fit_transform(pixels), y


def answer(labeler: Any, truth: np.ndarray, count: int) -> np.ndarray:
    """Play the person for one round of up to `count` questions, and return the rows asked about."""
    rows = labeler.ask(count)
    labeler.tell(rows, truth[rows])
    return rows


def accuracy(labeler: Any, truth: np.ndarray) -> float:
    """Return the share of all rows, answered ones included, whose label is right."""
    return float(np.mean(np.asarray(labeler.result().labels) == truth))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a Markdown table, each row as soon as `rows` yields it."""
    print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
