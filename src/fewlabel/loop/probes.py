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


def random_rows(state: State) -> np.ndarray:
    """Return the answered or skipped rows that were drawn at random: a prefix of the probes, and the audits' rows."""
    probes = np.fromiter(takewhile(state.touched, probe_order(state).tolist()), np.int64)
    return np.unique(np.concatenate([probes, *(audit.random_rows() for audit in state.audits)]))
