"""What the goal "find" is likely to cost: a search for the class X, and then an audit of what the search has missed."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fewlabel.audit.boundary import faultless_reads
from fewlabel.audit.recall import allowed_missed

FEW = 100  #: With fewer rows than this labeled X by the machine, answering them is as cheap as auditing them.
#: The audit of the machine's X allows the expected share of wrong labels, plus this margin, which doubles with them.
_MARGIN, _MOST_WRONG_ALLOWED = 0.1, 0.6
_LEAST_OWN_READS = 35
_USUAL_ALPHA, _USUAL_READS = 0.005, 5  # That audit's α, and the other's reads for each X allowed among its rows.
#: A model's small chances add up to too many X. Those of this many times their mean count half, and smaller ones less.
_SMALL_CHANCE = 2.5
_SPREAD = 0.5  # The standard deviation of the logarithm of the X that are missed.
_PACE = 0.3  # The X that a model misses fall as the answers to the power of minus this.
_ALPHA_IN_EFFECT = 0.6  # Looking after every X that turns up costs the rest of α.
_DRAWS, _ROUNDS = 60, 8


@dataclass(frozen=True, eq=False)
class Search:
    """How the search for X stands."""

    code: int  #: X, or -1 if it is not a class.
    min_recall: float
    answered: int  #: The answers that are X.
    rows: np.ndarray  #: The unanswered rows.
    chances: np.ndarray  #: Each one's chance of being X.
    labeled: np.ndarray  #: Whether the machine labels each X.
    skipping: float  #: The share of questions that get skipped.
    learns: bool  #: Whether answers can change the machine's labels.

    @cached_property
    def wrong_allowed(self) -> float:
        """The share of the machine's X that their audit allows to be wrong."""
        expected = float(1 - self.chances[self.labeled].mean() if self.labeled.any() else 0) + self.skipping
        return expected + _MARGIN + min(expected, _MARGIN)

    @cached_property
    def trusts_machine(self) -> bool:
        """Whether it is cheaper to audit the machine's X than to answer them, which makes every true one count."""
        own, wrong = int(self.labeled.sum()), self.wrong_allowed
        if own < FEW or wrong > _MOST_WRONG_ALLOWED:
            return False
        found = self.answered + (1 - wrong) * own
        reads = (len(self.rows) - own) * min(1, _USUAL_READS / (int(allowed_missed(int(found), self.min_recall)) + 1))
        return bool(own - self.own_reads > reads * wrong * own / (self.answered + own))

    @property
    def own_reads(self) -> int:
        """The likely length of an audit of the machine's X."""
        faultless = faultless_reads(min(self.wrong_allowed, _MOST_WRONG_ALLOWED), _USUAL_ALPHA)
        return max(int(2 * faultless), _LEAST_OWN_READS)

    def found(self, own: int) -> int:
        """Return the X that can be counted on: the answered ones, and the least among `own` that an audit allows."""
        if not self.trusts_machine:
            return self.answered
        skips = 2 + int(4 * self.skipping * self.own_reads)  # A row that their audit skips is not found.
        return self.answered + max(0, own - int(self.wrong_allowed * own) - skips)

    @cached_property
    def order(self) -> np.ndarray:
        """The positions in `rows` that the search would ask about, likeliest first."""
        order = np.argsort(-(self.chances + self.labeled), kind="stable")
        return order[~self.labeled[order]] if self.trusts_machine else order

    @cached_property
    def discounted(self) -> np.ndarray:
        """The `chances`, with the small ones marked down where they come from a model that learns."""
        if not self.learns or not self.answered or self.labeled.all():
            return self.chances
        return self.chances**2 / (self.chances + _SMALL_CHANCE * self.chances[~self.labeled].mean() + 1e-12)


def likely_missed(search: Search, rng: np.random.Generator, draws: int) -> np.ndarray:
    """Return draws of the number of X among the rows that the machine does not label X."""
    return rng.poisson(search.discounted[~search.labeled].sum() * rng.lognormal(0, _SPREAD, draws))


def audit_lengths(search: Search, amounts: np.ndarray, known: int, alpha: float) -> np.ndarray:
    """Return the audits' likely answers after each of some rising `amounts` of further search, from 0 on.

    `known` is the number of answers that the model has had so far.
    """
    rng, chances = np.random.default_rng(0), search.discounted[search.order]
    beyond = np.r_[chances[::-1].cumsum()[::-1], 0][amounts] * (1 + amounts / max(known, 10)) ** (
        -_PACE * search.learns
    )
    missed = beyond * rng.lognormal(0, _SPREAD, (_DRAWS, 1))
    hits = rng.poisson(-np.diff(missed, prepend=missed[:, :1])).cumsum(axis=1)
    found, n_rows = search.found(int(search.labeled.sum())) + hits, len(chances) - amounts
    share = _share_read(found, missed, search.skipping * n_rows, search.min_recall, alpha)
    return n_rows * share.mean(axis=0) + search.trusts_machine * search.own_reads


def _share_read(
    found: np.ndarray, missed: np.ndarray, skips: np.ndarray, min_recall: float, alpha: float
) -> np.ndarray:
    """Return the share q of its rows that an audit reads, where `missed` of them are X and `skips` would be skipped.

    It passes when, with f events seen and B allowed among the rest, P(Binomial(f + B + 1, q) ≤ f) ≤ α. As f is about
    q times all events, the two are worked out in turn.
    """
    from scipy.special import betaincinv

    share = np.zeros(np.shape(found))
    for _ in range(_ROUNDS):
        seen = share * (missed + skips)
        allowed = allowed_missed(found + np.round(share * missed), min_recall)
        level = alpha * (_ALPHA_IN_EFFECT + (1 - _ALPHA_IN_EFFECT) * np.exp(-seen))
        share = 1 - betaincinv(allowed + 1, seen + 1, level)
    return share
