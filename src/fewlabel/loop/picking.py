"""Which rows a job's goal wants to learn from."""

import numpy as np

from fewlabel.loop.belief import Belief
from fewlabel.loop.state import State
from fewlabel.planning.find import FEW

_BLOCK = 16_384


def pick(
    state: State, belief: Belief, count: int, free: np.ndarray, out: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Return `count` of the `free` rows, best first. The rows `out` are being answered."""
    candidates, goal = np.flatnonzero(free), state.limits.goal
    own = candidates[:0]
    if goal == "find" and belief.informed and state.sought in belief.names:
        own = _likeliest(belief, belief.names.index(state.sought), count, candidates)
    elif goal == "each" and belief.learns and len(np.unique(belief.evidence.codes)) > 1:
        # Every second question goes to the class whose labels are worst.
        guesses, risk = belief.fit.guess[candidates], 1 - belief.confidence[candidates]
        worst = candidates[guesses == np.argmax(np.bincount(guesses, risk) / (np.bincount(guesses) + FEW))]
        own = (
            belief.fit.pick(min((count + int(rng.integers(2))) // 2, len(worst)), worst, out, rng) if count > 1 else own
        )
    elif goal == "all" and belief.informed and len(belief.evidence.rows) > FEW:
        # A person will get the most doubtful rows anyway, so learning from those costs nothing.
        doubtful = np.argsort(belief.confidence[candidates], kind="stable")
        candidates = np.sort(candidates[doubtful[: max(count, len(candidates) // 2)]])
    if len(own) == count:
        return own
    rest = belief.fit.pick(count - len(own), np.setdiff1d(candidates, own), np.concatenate([out, own]), rng)
    return np.concatenate([own, rest])


def _likeliest(belief: Belief, code: int, count: int, candidates: np.ndarray) -> np.ndarray:
    """Return the rows likeliest to be of a class, less those that the machine can be left to label.

    Until two classes have answers, and wherever the class is common, the method's own picks take a half.
    """
    blocks = np.split(candidates, range(_BLOCK, len(candidates), _BLOCK))
    chance = np.concatenate([belief.fit.probabilities(rows)[:, code] for rows in blocks])
    chance = chance - 1e-6 * belief.confidence[candidates]  # Labels made elsewhere give the other classes no chance.
    labeled = belief.fit.guess[candidates] == code
    if common := labeled.sum() >= FEW:
        chance[labeled] = -1
    exploring = belief.learns and (
        common or code not in belief.evidence.codes or len(np.unique(belief.evidence.codes)) < 2
    )
    unguided = belief.learns and code not in belief.evidence.codes and belief.evidence.prior is None
    return candidates[np.argsort(-chance, kind="stable")[: 0 if unguided else (count + 1) // 2 if exploring else count]]
