"""Audits by a person who slips, on labels whose true error is just above `max_error`. How many get a certificate?

Each would be false, judged against the true labels. See `benchmarks.certified` for what slips cost.
"""

import argparse
import math

import numpy as np

from benchmarks.common import print_table
from benchmarks.false_certificates import breaks_its_claim
from fewlabel import FewlabelError, Labeler
from fewlabel.job.simulation import slipping

N_ROWS, SLIPS = 3000, 0.04


def favoring(truth, rate, seed):
    """Return a person whose slips all go to class 0."""
    rng = np.random.default_rng(seed)
    return lambda rows: np.where(rng.random(len(rows)) < rate, 0, truth[rows])


#: Each case's classes and person. Class 0 has four in five of the labels, so most wrong labels are 0 too.
CASES = {
    "Ten classes": (10, slipping),
    "Two classes": (2, slipping),
    "Two classes, and slips favor the commoner": (2, favoring),
}


def ever_false(seed, n_classes, person, goal="most", max_error=0.05, alpha=0.05, slips=SLIPS):
    """Run a job of two audits with second looks, and say whether it ever showed a false certificate."""
    rng = np.random.default_rng(seed)
    labels = np.where(rng.random(N_ROWS) < 0.8, 0, rng.integers(1, n_classes, N_ROWS))
    # Under "all" the audit itself mends some errors, so it takes more of them to make the claim false.
    rate = max_error * (1.15 if goal == "all" else 1.01)
    wrong = np.diff(np.ceil(np.arange(N_ROWS + 1) * rate)) > 0
    truth = np.where(wrong, (labels + rng.integers(1, n_classes, N_ROWS)) % n_classes, labels)
    answer, settings = person(truth, slips, seed), {"max_error": max_error, "confidence_level": 1 - alpha}
    labeler = Labeler.from_predictions(labels, goal=goal, budget=0, second_look=True, random_state=seed, **settings)
    for audit in (1, 2):
        labeler.configure(budget=audit * math.ceil(20 / max_error))
        try:
            labeler.certify_now()
        except FewlabelError:
            continue
        while labeler.status().stage == "auditing":
            rows = labeler.ask(10)
            labeler.tell(rows, answer(rows))
            if labeler.status().certificate and breaks_its_claim(labeler.result(blind=False), truth):
                return True
    return False


def main():
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--jobs", type=int, default=500)
    jobs = range(arguments.parse_args().jobs)
    rows = (
        [name, *(f"{np.mean([ever_false(seed, *case, goal) for seed in jobs]):.1%}" for goal in ("most", "all"))]
        for name, case in CASES.items()
    )
    print_table([f"False certificates of {len(jobs)} jobs, with {SLIPS:.0%} slips", "most", "all"], rows)


if __name__ == "__main__":
    main()
