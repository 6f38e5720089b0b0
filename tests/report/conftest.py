import numpy as np
import pytest

from fewlabel.report.html import write_report


@pytest.fixture
def report(tmp_path):
    """Return a function that writes a labeler's report and returns its text."""

    def write(labeler, **options):
        write_report(tmp_path / "report.html", labeler, **options)
        return (tmp_path / "report.html").read_text(encoding="utf-8")

    return write


@pytest.fixture(scope="session")
def blobs():
    """Return a function that makes well separated clusters, one for each class name."""

    def make(names, n_rows):
        rng = np.random.default_rng(0)
        codes = np.arange(n_rows) % len(names)
        X = 10 * rng.normal(size=(len(names), 8))[codes] + rng.normal(size=(n_rows, 8))
        return X, np.array(names, dtype=object)[codes]

    return make
