"""Random rows mixed in while learning. They give honest figures to plan with, and reveal confident mistakes."""

from itertools import takewhile

import numpy as np

from fewlabel.loop.state import State

EVERY = 6  # One learning question in this many is a random row.
MOST = 5000
PICKS, PROBES, AUDITS, TIES = range(4)  # A job's separate streams of random numbers.


def probe_order(state: State) -> np.ndarray:
    rng = np.random.default_rng([state.seed, PROBES])
    return rng.choice(state.n_rows, min(state.n_rows, MOST), replace=False)


def uniform_rows(state: State) -> np.ndarray:
    """Return the answered or skipped rows that are a uniform sample of the whole pool: a prefix of the probes."""
    return np.fromiter(takewhile(state.touched, probe_order(state).tolist()), np.int64)


def random_rows(state: State) -> np.ndarray:
    """Return the answered or skipped rows that were drawn at random: the uniform ones, and the audits' rows."""
    return np.unique(np.concatenate([uniform_rows(state), *(audit.random_rows() for audit in state.audits)]))
