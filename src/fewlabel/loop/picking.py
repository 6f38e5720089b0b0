"""Which rows a job's goal wants to learn from."""

import numpy as np

from fewlabel.loop.belief import Belief
from fewlabel.loop.state import State
from fewlabel.planning.calibration import expit, logit
from fewlabel.planning.search import FEW, Search

_BLOCK = 16_384
_LEAST_RECENT = 40  # The fewest recent answers by which the chances of the class sought are corrected.
_IMAGINED_HITS, _IMAGINED_HITS_ELSEWHERE = 4, 0.5  # Keep a few from swinging them; for labels made elsewhere, less so.
_CHECKED_ELSEWHERE = 20  # Random rows that show how often labels of the class that were made elsewhere are right.
_FLATTER = 0.4  # A score says less of which class a wrong label hides than of its being wrong.
_UNSKIPPED = 20  # Imagined questions without a skip.


def pick(
    state: State, belief: Belief, count: int, free: np.ndarray, out: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Return `count` of the `free` rows, best first. The rows `out` are being answered."""
    candidates, goal = np.flatnonzero(free), state.limits.goal
    own = candidates[:0]
    if goal == "find":
        own = _likeliest(search_of(state, belief, state.plan.batch if state.plan else -1), belief, count, free, rng)
    elif goal == "each" and belief.learns and belief.knows_two_classes:
        # Every second question goes to the class whose labels are worst.
        guesses, risk = belief.fit.guess[candidates], 1 - belief.confidence[candidates]
        worst = candidates[guesses == np.argmax(np.bincount(guesses, risk) / (np.bincount(guesses) + FEW))]
        if half := min(_half(count, rng), len(worst)):
            own = belief.pick(half, worst, out, rng)
    elif goal == "all" and belief.informed and len(belief.evidence.rows) > FEW:
        # A person will get the most doubtful rows anyway, so learning from those costs nothing.
        doubtful = np.argsort(belief.confidence[candidates], kind="stable")
        candidates = np.sort(candidates[doubtful[: max(count, len(candidates) // 2)]])
    if len(own) == count:
        return own
    rest = belief.pick(count - len(own), np.setdiff1d(candidates, own), np.concatenate([out, own]), rng)
    return np.concatenate([own, rest])


def search_of(state: State, belief: Belief, batch: int) -> Search:
    """Return how the search for a job's class stands in one batch."""
    code = belief.names.index(state.sought) if state.sought in belief.names else -1
    own, min_recall = state.rows_of(batch), state.limits.min_recall or 1
    rows = own.start + np.flatnonzero(state.untouched()[own.start : own.stop])
    skipping = len(state.skipped) / (len(state.skipped) + len(state.answers) + _UNSKIPPED)
    if code < 0 or not belief.informed:
        return Search(
            code, min_recall, 0, rows, np.zeros(len(rows)), np.zeros(len(rows), bool), skipping, belief.learns
        )
    is_sought = belief.evidence.codes == code
    blocks = np.split(rows, range(_BLOCK, len(rows), _BLOCK))
    chances = np.concatenate([_chances_of(belief, code, belief.fit.probabilities(block)) for block in blocks])
    labeled = belief.fit.guess[rows] == code
    if len(is_sought):
        # How often has the class turned up lately where the model did not expect it, beside how often it should have?
        recent = slice(-max(_LEAST_RECENT, len(is_sought) // 3), None)
        held_out, imagined = belief.held_out[recent], _IMAGINED_HITS if belief.learns else _IMAGINED_HITS_ELSEWHERE
        unexpected = held_out[:, code] <= held_out.max(axis=1) - 1e-9
        expected = _chances_of(belief, code, held_out[unexpected]).sum()
        factor = (is_sought[recent][unexpected].sum() + imagined) / (expected + imagined)
        chances = np.where(labeled, chances, expit(logit(chances) + np.log(factor)))
    if not belief.learns:
        checked = is_sought[belief.fit.guess[belief.evidence.rows] == code]
        chances[labeled] = (checked.sum() + 2) / (len(checked) + 2.5)
    answered = state.count_of(state.sought, batch)
    return Search(code, min_recall, answered, rows, chances, labeled, skipping, belief.learns)


def _chances_of(belief: Belief, code: int, probabilities: np.ndarray) -> np.ndarray:
    """Return one class's probabilities. What labels made elsewhere leave open is shared among the other classes."""
    if belief.learns:
        return probabilities[:, code]
    left_open = (1 - probabilities.sum(axis=1)) ** _FLATTER / max(probabilities.shape[1] - 1, 1) / 4
    return np.where(probabilities[:, code] > 0, probabilities[:, code], left_open)


def _likeliest(search: Search, belief: Belief, count: int, free: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return the rows likeliest to be of the class sought, less those that the machine can be left to label.

    Until two classes have answers, and wherever the class is common, the method's own picks take a half.
    """
    rows, labeled = search.rows[search.order], search.rows[search.labeled]
    if not belief.learns:
        checked = np.count_nonzero(belief.fit.guess[belief.evidence.rows] == search.code)
        checks = rng.permutation(labeled[free[labeled]])[: min(_half(count, rng), max(_CHECKED_ELSEWHERE - checked, 0))]
        rows = np.concatenate([checks, rows[~np.isin(rows, checks)]])
    elif not search.answered and belief.evidence.prior is None:
        count = 0  # Nothing says what the class looks like.
    elif len(labeled) >= FEW or not search.answered or not belief.knows_two_classes:
        count = _half(count, rng)
    return rows[free[rows]][:count]


def _half(count: int, rng: np.random.Generator) -> int:
    """Return half of a count, rounded at random so that single questions take turns."""
    return (count + int(rng.integers(2))) // 2
