"""The goal "find": label nearly all rows of one class, X, and certify how many are missed.

First a person answers the likeliest X, for as long as that turns up rows which the model would have missed. Then two
audits run: one bounds the X among the other rows, and one the mistakes among the machine's own X.
"""

from dataclasses import dataclass

import numpy as np

from fewlabel.audit.boundary import faultless_reads
from fewlabel.audit.claim import Proposal
from fewlabel.audit.recall import allowed_missed, reads_to_pass
from fewlabel.planning.situation import Choice, Situation

FEW = 100  #: With fewer rows than this labeled X by the machine, answering them is as cheap as auditing them.
_ALPHA_PART, _ALPHA_FOR_OWN = 0.9, 0.12  # Of the α that is left; and of that, for the machine's own X.
_WRONG_ALLOWED = 0.15  # Among the machine's own X. A stricter audit costs more than its larger count saves.
_OWN_LENGTH = 3  # That audit's length, as a multiple of a faultless one's.
_LEAST_WINDOW = 40  # The fewest recent answers by which the search is judged.
_MOST_TURNING_UP = 30  # An audit that finds more X than this gives up, and the search goes on.
_LIKELY_MISSED = 0.2  # The share of the allowed misses that a finished search usually leaves.


@dataclass(frozen=True)
class Search:
    """How the search for X stands."""

    code: int  #: X, or -1 if no row has it yet.
    min_recall: float
    answered: int  #: The answers that are X.
    #: For each answer in order, whether it was X although the model, without that answer, would have said otherwise.
    surprises: np.ndarray


def choose(now: Situation, search: Search) -> Choice:
    """Return the best way on."""
    if now.outlook.certified:  # The rows outside the passed tiers are left.
        rest = now.unanswered - now.outlook.certified
        return Choice(min(rest, now.left), certified=now.outlook.certified, finishing=True)
    own = int(np.sum(now.codes == search.code))
    reads = _likely_reads(now, search)
    learn = max(_search_on(now, search), now.first_lessons(), own if own < FEW and not search.answered else 0)
    if learn or (choice := audit_now(now, search)) is None:
        spare = now.left if reads + learn <= now.left else max(0, now.left - now.kept_for_estimates())
        # Where no audit fits, the search takes all that is left.
        return Choice(
            min(learn or spare, spare), answers=reads if learn else 0, certified=max(0, now.unanswered - reads)
        )
    return choice


def audit_now(now: Situation, search: Search) -> Choice | None:
    """Return the audits to start at once, or None if they cannot pass within the budget."""
    alpha, is_own = now.alpha_left * _ALPHA_PART, now.codes == search.code
    others, own, found, proposals = now.ranked[~is_own], now.ranked[is_own], _found(now, search), []
    if search.code < 0 or not len(others) or not found:
        return None
    own_reads = len(own)
    if len(own) >= FEW:
        own_alpha = alpha * _ALPHA_FOR_OWN
        own_reads, alpha = int(faultless_reads(_WRONG_ALLOWED, own_alpha)) + 1, alpha - own_alpha
        length, allowed = min(_OWN_LENGTH * own_reads, len(own)), int(_WRONG_ALLOWED * len(own))
        sizes = np.array([len(own)])
        proposals.append(Proposal("find", own, sizes, _WRONG_ALLOWED, own_alpha, length, search.code, allowed))
    too_many, alphas, reads = _best_test(now, search, len(others), found, alpha)
    if not len(too_many) or reads[0] + own_reads > now.room:
        return None
    rate = too_many[0] / len(others)
    sizes, length = np.array([len(others)]), int(reads[-1])
    proposals.insert(0, Proposal("find", others, sizes, rate, alpha, length, search.code, None, too_many, alphas))
    answers = int(_expected_reads(reads, len(others), too_many[0])) + own_reads
    return Choice(0, proposals, answers, max(0, now.unanswered - answers))


def _found(now: Situation, search: Search) -> int:
    """Return the X that can be counted on: the answered ones, and the least that an audit of the machine's allows."""
    own = int(np.sum(now.codes == search.code))
    return search.answered + (own - int(_WRONG_ALLOWED * own) - 2 if own >= FEW else 0)


def _likely_reads(now: Situation, search: Search) -> int:
    """Return the reads after which none of X among them rules out too many, with some to spare for those that are."""
    too_many = int(allowed_missed(_found(now, search), search.min_recall)) + 1
    share = 1 - (now.alpha_left * _ALPHA_PART) ** (1 / too_many)
    return int(now.unanswered * (1 - (1 - share) ** 1.4))


def _search_on(now: Situation, search: Search) -> int:
    """Return how many more answers the search should get, if none of them is a surprise.

    An X that is left for the audit turns up there with a chance of the share that it reads, and then lengthens it.
    An answer now costs that much less than a whole one. So the search pays while surprises come often enough.
    """
    too_many = int(allowed_missed(_found(now, search), search.min_recall)) + 1
    share = _likely_reads(now, search) / max(now.unanswered, 1)
    saving = share * now.unanswered * (1 - share) * 1.5 / (too_many + 1)
    answers_per_surprise = max(saving / max(1 - share, 0.05), 1)
    if not search.answered:
        return now.unanswered
    window = int(max(_LEAST_WINDOW, answers_per_surprise))
    places, tolerated = np.flatnonzero(search.surprises), int(window / answers_per_surprise - 0.5)
    last_too_many = places[-tolerated - 1] if len(places) > tolerated else 0
    missing = int(last_too_many) + 1 + window - len(search.surprises)
    own = int(np.sum(now.codes == search.code))
    return max(missing, own if own < FEW else 0, 0)


def _best_test(
    now: Situation, search: Search, n_rows: int, found: int, alpha: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return K_f, α_f and n_f (see `fewlabel.audit.recall`), with α spread for the shortest likely audit."""
    counts = np.arange(_MOST_TURNING_UP + 1)
    # A skip counts as an X that has turned up, but is not one that was found.
    skips = int(np.ceil(2 * now.outlook.skipping * _likely_reads(now, search)))
    too_many = counts + allowed_missed(np.maximum(found + counts - skips, 0), search.min_recall) + 1 - skips
    if too_many[0] < 1:
        return counts[:0], counts[:0], counts[:0]
    tests = []
    for kept in (0.0, 0.3, 0.5, 0.7, 0.85):  # Each count passes on this share of what the last one has left of α.
        alphas = alpha * (1 - kept ** (counts + 1.0))
        reads = reads_to_pass(n_rows, too_many, alphas)
        tests.append((_expected_reads(reads, n_rows, too_many[0], skips // 2), alphas, reads))
    _, alphas, reads = min(tests, key=lambda test: test[0])
    return too_many, alphas, reads


def _expected_reads(reads: np.ndarray, n_rows: int, too_many: int, skips: int = 0) -> float:
    """Return the mean length of an audit, by simulation, where the X that are left follow a geometric law."""
    rng, draws = np.random.default_rng(0), 400
    left = np.minimum(rng.geometric(1 / (1 + max(1, _LIKELY_MISSED * too_many)), draws) - 1, n_rows)
    # The places of the first X in the order, each uniform over what follows the last.
    behind = np.maximum(left[:, None] - np.arange(len(reads)), 0)
    later = rng.random((draws, len(reads))) ** (1 / np.maximum(behind, 1e-9))
    places = n_rows * (1 - later.cumprod(axis=1))
    needed = reads[np.minimum(np.arange(len(reads)) + skips, len(reads) - 1)]
    passes = places >= needed
    return float(np.where(passes.any(axis=1), needed[passes.argmax(axis=1)], needed[-1]).mean())
