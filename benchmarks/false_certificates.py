"""Whole jobs in which every certificate would be false, with a user who does their worst. How many get one?

Each tier's true error is just above `max_error`, and the mistakes are as confident as the rest. The simulated person
skips rows, answers out of order, volunteers answers, looks after every answer, and audits again when refused.
"""

import argparse
import math
from unittest import mock

import numpy as np
from scipy.stats import binom

from benchmarks.common import print_table
from fewlabel import FewlabelError, Labeler

MAX_ERROR, ALPHA, N_ROWS = 0.2, 0.1, 3000  # A loose bound makes audits short, and so more jobs affordable.


def ever_false(seed, max_error=MAX_ERROR, alpha=ALPHA, audits=3):
    """Run one job, and say whether it ever showed a false certificate."""
    rng = np.random.default_rng(seed)
    # Errors are evenly spaced along the ranking, so that every tier holds a few too many.
    wrong = np.diff(np.ceil(np.arange(N_ROWS + 1) * max_error * 1.01)) > 0
    shuffle = rng.permutation(N_ROWS)
    wrong, score = wrong[shuffle], -shuffle
    truth = wrong.astype(int)
    settings = {"max_error": max_error, "confidence_level": 1 - alpha, "random_state": seed}
    labeler = Labeler.from_predictions(np.zeros(N_ROWS, int), score, budget=0, **settings)
    for _ in range(audits):
        labeler.configure(budget=len(labeler.answers) + math.ceil(15 / max_error))
        try:
            labeler.certify_now()
        except FewlabelError:
            continue
        while labeler.status().stage == "auditing":
            rows = np.append(labeler.ask(6), rng.integers(N_ROWS, size=int(rng.random() < 0.1)))
            for row in sorted(rng.permutation(rows), key=wrong.__getitem__):  # The easy ones first.
                labeler.tell(row, None if wrong[row] and rng.random() < 0.3 else truth[row])
                if labeler.status().certificate:
                    certified = labeler.result().source == "certified"
                    if wrong[certified].mean() > max_error:
                        return True
    return False


def rechecked_clopper_pearson(sizes, allowed, share, length):
    """The usual binomial bound, wrongly checked after every answer, in the place of the audit's boundaries."""
    reads = np.arange(length + 1)
    rates = ((allowed + 1) / sizes)[:, None]
    return (binom.ppf(share + 1e-12, reads, rates) - 1).astype(np.int16)


def false_count(jobs, *, naive=False, **settings):
    from fewlabel.audit import freeze

    with mock.patch.object(freeze, "boundaries", rechecked_clopper_pearson if naive else freeze.boundaries):
        return sum(ever_false(seed, **settings) for seed in range(jobs))


def main():
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--jobs", type=int, default=1000)
    jobs = arguments.parse_args().jobs
    settings = {"max_error": 0.05, "alpha": 0.05}
    tests = {"fewlabel": False, "Clopper-Pearson, checked after every answer": True}
    rows = ([name, f"{false_count(jobs, naive=naive, **settings) / jobs:.1%}"] for name, naive in tests.items())
    print_table(["Test", f"Jobs with a false certificate, of {jobs:,}"], rows)


if __name__ == "__main__":
    main()
