"""Made-up pools of any size, and a simulated person at a to-do file."""

from pathlib import Path

import numpy as np
import pandas as pd

CLASSES, CLUSTERS, LATENT = 10, 30, 12


def made_up_pool(n_rows: int, n_features: int) -> tuple[np.ndarray, np.ndarray]:
    """Return rows and their classes: ten classes of three clusters each, on a curved 12-dimensional sheet with noise.

    Like embeddings, the rows have fewer degrees of freedom than features, and the classes touch.
    """
    rng = np.random.default_rng(0)
    centers = 1.4 * rng.standard_normal((CLUSTERS, LATENT), dtype=np.float32)
    directions = rng.standard_normal((LATENT, n_features), dtype=np.float32) / 6
    cluster = rng.integers(CLUSTERS, size=n_rows)
    X = np.tanh((centers[cluster] + rng.standard_normal((n_rows, LATENT), dtype=np.float32)) @ directions)
    X += 0.1 * rng.standard_normal(X.shape, dtype=np.float32)
    return X, cluster % CLASSES


def as_table(X: np.ndarray) -> pd.DataFrame:
    """Return features as a table, with no more digits than a real file has."""
    return pd.DataFrame(X).astype(float).round(4).add_prefix("x")


def fill_in(todo: Path, truth: np.ndarray) -> None:
    """Answer every question of a to-do file."""
    table = pd.read_csv(todo, dtype=str, keep_default_na=False)
    table.assign(label=truth[table["row"].astype(int)]).to_csv(todo, index=False)
