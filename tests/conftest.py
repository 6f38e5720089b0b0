import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def own_state_folder(tmp_path_factory, monkeypatch):
    """Keep the list of written files apart from the user's, and from other tests'."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))


@pytest.fixture(scope="session")
def shared():
    """Return a function that finds a file of the public data sets, or skips the test."""
    folder = Path(os.environ.get("FEWLABEL_DATA", Path(__file__).parents[2] / "shared"))

    def find(name):
        if not (folder / name).exists():
            pytest.skip(f"{name} is not in the data folder; set FEWLABEL_DATA")
        return folder / name

    return find
