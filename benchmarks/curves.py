"""Learning curves, and the label ratio that compares two of them."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy.stats import gmean
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from benchmarks.common import accuracy

#: A ratio at one budget is held within these limits, so that one flat curve cannot decide a mean.
RATIO_LIMITS = (0.5, 8.0)


def schedule(y: np.ndarray) -> tuple[list[int], int]:
    """Return the five budgets at which a pool is scored, and the size of a batch of questions."""
    first, batch = (25, 10) if len(np.unique(y)) <= 12 else (50, 25)
    return [first * 2**doublings for doublings in range(5)], batch


def learning_curve(
    labeler: Any, truth: np.ndarray, limit: int, batch: int, person: Callable[[np.ndarray], np.ndarray] | None = None
) -> tuple[list[int], list[float]]:
    """Answer `limit` questions, and return the number of answers and the accuracy after each batch.

    The simulated `person` takes rows, and by default answers with the truth.
    """
    counts, accuracies = [0], []
    while counts[-1] < limit:
        rows = labeler.ask(batch)
        labeler.tell(rows, person(rows) if person else truth[rows])
        counts.append(counts[-1] + len(rows))
        accuracies.append(accuracy(labeler, truth))
    return counts[1:], accuracies


def label_ratio(counts: Sequence[int], accuracies: np.ndarray, budgets: Sequence[int], peer: np.ndarray) -> float:
    """Return how many times more labels a peer takes than our curve, for the peer's accuracy at each budget.

    Our curve counts with its best accuracy so far, and is interpolated in the logarithm of the labels. The result is
    the geometric mean over the budgets.
    """
    best_so_far = np.maximum.accumulate(accuracies) + 1e-9 * np.arange(len(counts))  # Strictly rising, to invert it.
    ours = np.exp(np.interp(peer, best_so_far, np.log(counts), right=np.inf))
    return float(gmean(np.clip(np.divide(budgets, ours), *RATIO_LIMITS)))


def plain_classifiers(X: np.ndarray) -> dict[str, Any]:
    """Return the scikit-learn classifiers that a user would try first."""
    is_embedding = np.allclose(np.linalg.norm(X, axis=1), 1, atol=0.01)  # Short vectors need a weaker penalty.
    return {
        "logistic": LogisticRegression(alpha=0.01 if is_embedding else 1, max_iter=200),
        "svc": SVC(C=10),
        "forest": RandomForestClassifier(random_state=0),
    }


def plain_guess(classifier: Any, X: np.ndarray, rows: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """Return a classifier's guess for every row, after training on the answered ones."""
    if len(np.unique(answers)) == 1:  # Most classifiers refuse that.
        return np.full(len(X), answers[0])
    return classifier.fit(X[rows], answers).predict(X)


def share_right(guess: np.ndarray, truth: np.ndarray, answered: np.ndarray, answers: np.ndarray | None = None) -> float:
    """Return the accuracy over the whole pool. An answered row has its one of the `answers`, by default the truth."""
    right = guess == truth
    right[answered] = True if answers is None else answers == truth[answered]
    return float(right.mean())
