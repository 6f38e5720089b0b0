"""Whole jobs in which every certificate would be false, with a user who does their worst. How many get one?

Each tier's true error is just above `max_error`, and the mistakes are as confident as the rest. The simulated person
skips rows, answers out of order, volunteers answers, looks after every answer, and audits again when refused. A second
user mends the rows that a job asked about, and audits the mended labels as a new job with the same seed. A third
does what the first does under each of the other goals, or changes the goal for every audit.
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
#: The goals of a job's audits.
GOALS = {
    "all": ["all"] * 2,
    "each": ["each"] * 3,
    "find": ["find"] * 2,
    "Each goal in turn": ["most", "all", "each", "find"],
}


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


def answer_unruly(labeler, truth, wrong, rng):
    """Answer a running audit, and yield after every answer. Wrong labels come last, and some are skipped or undone."""
    while labeler.status().stage == "auditing":
        rows = np.append(labeler.ask(6), rng.integers(len(truth), size=int(rng.random() < 0.1)))
        for row in sorted(rng.permutation(rows), key=wrong.__getitem__):
            chance = rng.random() if wrong[row] else 1
            labeler.tell(row, None if chance < 0.3 else truth[row], if_costly="confirmed")
            yield
            if chance < 0.03 or 0.3 < chance < 0.33:
                labeler.retract(row, if_costly="confirmed")
                yield


def ever_false(seed, max_error=MAX_ERROR, alpha=ALPHA, learning=False, audits=3):
    """Run one job, and say whether it ever showed a false certificate."""
    rng = np.random.default_rng(seed)
    # Labels made elsewhere get a smaller first tier, and the reserve would make a small one too easy to get right.
    n_rows = N_ROWS if learning else 2 * N_ROWS
    # Errors are evenly spaced along the ranking, so that every tier holds a few too many.
    wrong = np.diff(np.ceil(np.arange(n_rows + 1) * max_error * 1.01)) > 0
    shuffle = rng.permutation(n_rows)
    wrong, score = wrong[shuffle], -shuffle
    truth = wrong.astype(int)
    settings = {"max_error": max_error, "confidence_level": 1 - alpha, "random_state": seed}
    labeler = start(np.zeros(n_rows, int), score, learning, budget=0, **settings)
    for _ in range(audits):
        labeler.configure(budget=len(labeler.answers) - TAUGHT * learning + math.ceil(15 / max_error))
        try:
            labeler.certify_now()
        except FewlabelError:
            continue
        for _ in answer_unruly(labeler, truth, wrong, rng):
            if labeler.status().certificate and shows_false(labeler, truth):
                return True
    return False


def breaks_its_claim(result, truth):
    """Say whether a result has a certificate that its labels belie."""
    certificate, wrong, certified = result.certificate, result.labels != truth, result.source == "certified"
    if certificate is None:
        return False
    if certificate.goal == "find":
        missed = wrong[truth == certificate.find]
        return missed.sum() > certificate.max_missed or 1 - missed.mean() < certificate.min_recall - 1e-9
    groups = {
        "most": [certified],
        "all": [result.source != "none"],
        "each": [certified & (result.labels == name) for name in certificate.classes or ()],
    }
    return any(wrong[group].mean() > certificate.max_error + 1e-9 for group in groups[certificate.goal])


def has_false_count(state, wrong):
    """Say whether a passed tier holds more unanswered errors than its audit has shown, as any false claim needs."""
    left = wrong & state.untouched()
    return any(left[audit.claim.tiers <= one.tier].sum() > one.most_errors for audit, one in state.standing().parts)


def false_under_goals(seed, goals, max_error=MAX_ERROR, alpha=ALPHA):
    """Run one job with an audit for each of the `goals`. Return whether a count, and a certificate, was ever false.

    A fifth of the labels are 1, which is the class to find. Its true recall is a little under `min_recall`.
    """
    rng = np.random.default_rng(seed)
    # Under "all" the audit itself mends some errors, so it takes more of them to make the claim false.
    rate = max_error * (1.25 if set(goals) == {"all"} else 1.01)
    labels, wrong = (np.arange(N_ROWS) % 5 == 0).astype(int), np.zeros(N_ROWS, dtype=bool)
    for own in (labels == 0, labels == 1):
        wrong[own] = np.diff(np.ceil(np.arange(own.sum() + 1) * rate)) > 0
    shuffle = rng.permutation(N_ROWS)
    labels, wrong = labels[shuffle], wrong[shuffle]
    truth = labels ^ wrong
    found, missed = np.sum(truth & labels), np.sum(truth & wrong)
    find = {"find": 1, "min_recall": found / (found + 0.9 * missed)}
    settings = {"max_error": max_error, "confidence_level": 1 - alpha, "random_state": seed}
    labeler = Labeler.from_predictions(labels, -shuffle, budget=0, **settings)
    miscounted = false_certificate = False

    def look():
        nonlocal miscounted, false_certificate
        with labeler.reading() as state:
            miscounted |= has_false_count(state, wrong)
            certificate = state.certificate()
        if certificate and not false_certificate:
            false_certificate = breaks_its_claim(labeler.result(blind=False), truth)

    for goal in rng.permutation(goals).tolist():
        changes = find if goal == "find" else {"goal": goal}
        labeler.configure(budget=len(labeler.answers) + math.ceil(40 / max_error), if_costly="confirmed", **changes)
        try:
            labeler.certify_now()
        except FewlabelError:
            continue
        for _ in answer_unruly(labeler, truth, wrong, rng):
            look()
    with labeler.reading() as state:  # A claim about the whole file waits for the rows outside the passed tiers.
        rest = np.setdiff1d(np.flatnonzero(state.untouched()), state.frozen_labels()[0])
    labeler.tell(rest, truth[rest])
    look()
    return miscounted, false_certificate


def rechecked_clopper_pearson(sizes, allowed, alpha, length, power):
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
    }
    rows = ([name, f"{false_count(jobs, **case, **settings) / jobs:.1%}"] for name, case in cases.items())
    print_table(["Job", f"Jobs with a false certificate, of {jobs:,}"], rows)

    def shares(goals):
        return (f"{share:.1%}" for share in np.mean([false_under_goals(n, goals, **settings) for n in range(jobs)], 0))

    rows = ([name, *shares(goals)] for name, goals in GOALS.items())
    print_table(["Goal", "Jobs with a false count", "With a false certificate"], rows)


if __name__ == "__main__":
    main()
