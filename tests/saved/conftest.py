import numpy as np
import pandas as pd
import pytest

WORDS = {"billing": "invoice charge refund price", "delivery": "parcel courier late address", "login": "password code"}


@pytest.fixture(scope="session")
def tickets():
    """Return a function that makes rows with a column of each kind but pictures, and their classes."""

    def make(count, seed):
        rng = np.random.default_rng(seed)
        kind = rng.integers(0, 3, count)
        truth = np.array(list(WORDS), dtype=object)[kind]
        frame = {
            "id": np.arange(count),
            "amount": np.where(rng.random(count) < 0.1, np.nan, (kind + rng.normal(0, 0.6, count)).round(3)),
            "plan": np.where(rng.random(count) < 0.6, np.array(["free", "team", "pro"])[kind], "free"),
            "day": [
                f"{day}/{month:02}/2024" for day, month in zip(rng.integers(13, 29, count), 1 + 4 * kind, strict=True)
            ],
            "spot": list((np.eye(3)[kind] + rng.normal(0, 1, (count, 3))).round(3)),
            "message": [
                f"please help with my {' and '.join(rng.choice([*WORDS[name].split(), 'order', 'app'], 3))} today"
                for name in truth
            ],
        }
        return pd.DataFrame(frame), truth

    return make
