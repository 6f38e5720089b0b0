"""Whole jobs in which every certificate would be false, with a user who does their worst. How many get one?

Each tier's true error is just above `max_error`, and the mistakes are as confident as the rest. The simulated person
skips rows, answers out of order, volunteers answers, looks after every answer, and audits again when refused. A second
user mends the rows that a job asked about, and audits the mended labels as a new job with the same seed.
"""

import argparse
import math
from unittest import mock

import numpy as np
from scipy.stats import binom
from sklearn.naive_bayes import GaussianNB

from benchmarks.common import print_table
from fewlabel import FewlabelError, Labeler

MAX_ERROR, ALPHA, N_ROWS = 0.2, 0.1, 3000  # A loose bound makes audits short, and so more jobs affordable.
TAUGHT = 40


def start(labels, score, learning, **settings):
    """Return a job on labels made elsewhere, or one whose model has learned to repeat them from two columns."""
    if not learning:
        return Labeler.from_predictions(labels, score, **settings)
    # The last rows are answered examples of both classes, without errors.
    taught = np.arange(TAUGHT) % 2
    X = np.r_[labels, taught][:, None] * 10.0 + np.random.default_rng(0).normal(size=(len(labels) + len(taught), 2))
    return Labeler(X, [None] * len(labels) + taught.tolist(), method=GaussianNB(), **settings)


def shows_false(labeler, truth):
    """Say whether the job's result has a certificate, and more errors than that allows."""
    result = labeler.result(blind=False)
    certified = np.flatnonzero(result.source == "certified")
    return len(certified) > 0 and np.mean(result.labels[certified] != truth[certified]) > result.certificate.max_error


def false_after_mending(seed, max_error=MAX_ERROR, alpha=ALPHA, learning=False, jobs=3):
    """Audit labels that are far too often wrong, mend the rows asked about, and so on. Is the last claim false?"""
    rng = np.random.default_rng(seed)
    truth = rng.integers(2, size=2 * N_ROWS)
    labels = truth ^ (rng.random(len(truth)) < 2 * max_error)
    for _ in range(jobs):
        labeler = start(labels, None, learning, max_error=max_error, confidence_level=1 - alpha, budget=0)
        labeler.configure(budget=math.ceil(15 / max_error))
        labeler.certify_now()
        while labeler.status().stage == "auditing":
            rows = labeler.ask(20)
            labeler.tell(rows, truth[rows])
            labels[rows] = truth[rows]
    return shows_false(labeler, truth)


def ever_false(seed, max_error=MAX_ERROR, alpha=ALPHA, learning=False, audits=3):
    """Run one job, and say whether it ever showed a false certificate."""
    rng = np.random.default_rng(seed)
    # Errors are evenly spaced along the ranking, so that every tier holds a few too many.
    wrong = np.diff(np.ceil(np.arange(N_ROWS + 1) * max_error * 1.01)) > 0
    shuffle = rng.permutation(N_ROWS)
    wrong, score = wrong[shuffle], -shuffle
    truth = wrong.astype(int)
    settings = {"max_error": max_error, "confidence_level": 1 - alpha, "random_state": seed}
    labeler = start(np.zeros(N_ROWS, int), score, learning, budget=0, **settings)
    for _ in range(audits):
        labeler.configure(budget=len(labeler.answers) - TAUGHT * learning + math.ceil(15 / max_error))
        try:
            labeler.certify_now()
        except FewlabelError:
            continue
        while labeler.status().stage == "auditing":
            rows = np.append(labeler.ask(6), rng.integers(N_ROWS, size=int(rng.random() < 0.1)))
            for row in sorted(rng.permutation(rows), key=wrong.__getitem__):  # The easy ones first.
                labeler.tell(row, None if wrong[row] and rng.random() < 0.3 else truth[row])
                if labeler.status().certificate and shows_false(labeler, truth):
                    return True
    return False


def rechecked_clopper_pearson(sizes, allowed, alpha, length):
    """The usual binomial bound, wrongly checked after every answer, in the place of the audit's boundaries."""
    reads = np.arange(length + 1)
    rates = ((allowed + 1) / sizes)[:, None]
    return (binom.ppf(alpha + 1e-12, reads, rates) - 1).astype(np.int16)


def false_count(jobs, *, user=ever_false, naive=False, **settings):
    from fewlabel.audit import claim

    with mock.patch.object(claim, "boundaries", rechecked_clopper_pearson if naive else claim.boundaries):
        return sum(user(seed, **settings) for seed in range(jobs))


def main():
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--jobs", type=int, default=1000)
    jobs = arguments.parse_args().jobs
    settings = {"max_error": 0.05, "alpha": 0.05}
    cases = {
        "Labels made elsewhere": {},
        "A model that learns": {"learning": True},
        "Labels made elsewhere, mended twice": {"user": false_after_mending},
        "A model that learns, its columns mended twice": {"user": false_after_mending, "learning": True},
        "Clopper-Pearson in place of the test, checked after every answer": {"naive": True},
    }
    rows = ([name, f"{false_count(jobs, **case, **settings) / jobs:.1%}"] for name, case in cases.items())
    print_table(["Job", f"Jobs with a false certificate, of {jobs:,}"], rows)


if __name__ == "__main__":
    main()
