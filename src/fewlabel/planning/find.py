"""The goal "find": label nearly all rows of one class, X, and certify how many are missed.

First a person answers the likeliest X, for as long as that shortens the audit by more than it costs. Then two audits
run: one bounds the X among the other rows, and one the mistakes among the machine's own X.
"""

from dataclasses import replace

import numpy as np

from fewlabel.audit.claim import Proposal
from fewlabel.audit.recall import allowed_missed, reads_to_pass
from fewlabel.planning.search import Search, audit_lengths, likely_missed
from fewlabel.planning.situation import Choice, Situation

_ALPHA_PART, _ALPHA_FOR_OWN = 0.9, 0.1  # Of the α that is left; and of that, for the machine's own X.
_MOST_TURNING_UP, _MOST_SKIPS = 30, 40  # An audit that meets more X and skips gives up, and the search goes on.
_FIRST_SKIPS = 2
_OWN_LENGTH = 3  # That audit's length, as a multiple of its likely one.
_FIRST_SEARCH = 40  # The answers that it takes to tell whether the chances of X can be believed.
_LEAST_SEARCH, _AMOUNTS = 10, 18  # The smallest amount of further search that is tried, and how many are.
_UNSEEN_AFTER = 20  # A class that no answer has is taken to hold one row in this many more than the answers.
_WITHIN_REACH = 1.3  # A forecast of up to this many times the budget may yet come down to it.


def choose(now: Situation, search: Search) -> Choice:
    """Return the best way on."""
    if now.outlook.certified:  # The rows outside the passed tiers are left.
        rest = now.unanswered - now.outlook.certified
        return Choice(min(rest, now.left), certified=now.outlook.certified, finishing=True)
    learn, reads = _cheapest_search(now, search)
    if not learn and (choice := audit_now(now, search)) and choice.answers <= now.room:
        return choice
    if learn and learn + reads <= _WITHIN_REACH * now.left:
        learn = min(learn, now.left)
        return Choice(learn, answers=min(reads, now.left - learn), certified=max(0, now.unanswered - learn - reads))
    # No audit fits, so the search takes all that is left.
    return Choice(now.left if now.left == now.unanswered else max(0, now.left - now.kept_for_estimates()))


def audit_now(now: Situation, search: Search) -> Choice | None:
    """Return the audits to start at once, or None if they cannot pass within the budget."""
    alpha, is_own = now.alpha_left * _ALPHA_PART, now.codes == search.code
    others, own, proposals = now.ranked[~is_own], now.ranked[is_own], []
    if not len(others) or not (found := search.found(len(own))):
        return None
    own_reads = len(own)
    if search.trusts_machine and len(own):
        own_alpha, own_reads, wrong = alpha * _ALPHA_FOR_OWN, min(search.own_reads, len(own)), search.wrong_allowed
        length, alpha = min(_OWN_LENGTH * own_reads, len(own)), alpha - own_alpha
        sizes = np.array([len(own)])
        proposals.append(Proposal("find", own, sizes, wrong, own_alpha, length, search.code, int(wrong * len(own))))
    likely_reads, too_many, alphas, reads = _best_test(search, len(others), found, alpha)
    if reads[0] + own_reads > now.room:
        return None
    rate, sizes, length = too_many[0] / len(others), np.array([len(others)]), int(reads[-1])
    proposals.insert(0, Proposal("find", others, sizes, rate, alpha, length, search.code, None, too_many, alphas))
    answers = int((likely_reads + own_reads) * now.outlook.per_read)
    return Choice(0, proposals, answers, max(0, now.unanswered - answers))


def _cheapest_search(now: Situation, search: Search) -> tuple[int, int]:
    """Return how many more answers the search should get, and how many the audits are likely to take then."""
    known, least = now.outlook.known, max(now.first_lessons(), min(_FIRST_SEARCH - now.outlook.known, now.left // 3), 0)
    if not search.answered and not search.trusts_machine:
        share, nowhere = 1 / (known + _UNSEEN_AFTER), np.zeros(len(search.rows), dtype=bool)
        likely = int(share * len(search.rows))  # As if the search had found them, and left a few.
        search = replace(search, answered=likely, chances=np.full(len(nowhere), share / 10), labeled=nowhere)
        least = max(least, known, _LEAST_SEARCH)
    if not search.trusts_machine:
        least = max(least, int(search.labeled.sum()))
    most = len(search.order)
    amounts = np.geomspace(_LEAST_SEARCH, max(most, _LEAST_SEARCH), _AMOUNTS).astype(np.int64)
    amounts = np.unique(np.r_[0, least, amounts].clip(max=most))
    reads = audit_lengths(search, amounts, known, now.alpha_left * _ALPHA_PART)
    best = np.argmin(np.where(amounts < min(least, most), np.inf, amounts + reads))
    return int(amounts[best]), int(reads[best] * now.outlook.per_read)


def _best_test(
    search: Search, n_rows: int, found: int, alpha: float
) -> tuple[float, np.ndarray, np.ndarray, np.ndarray]:
    """Return the likely reads, K_f, α_f and n_f (see `fewlabel.audit.recall`), with α spread for the fewest reads."""
    most_skips = _skips_allowed(search, alpha)
    counts = np.arange(_MOST_TURNING_UP + most_skips + 1)
    surely_found = found + np.maximum(counts - most_skips, 0)  # A skip turns up as an X does, but is not found.
    too_many = counts + allowed_missed(surely_found, search.min_recall) + 1
    tests = []
    for kept in (0.0, 0.5, 0.75, 0.92):  # Each count passes on this share of what the last one has left of α.
        alphas = alpha * (1 - kept ** (counts + 1.0))
        reads = reads_to_pass(n_rows, too_many, alphas)
        tests.append((_expected_reads(search, reads, n_rows), too_many, alphas, reads))
    return min(tests, key=lambda test: test[0])


def _skips_allowed(search: Search, alpha: float) -> int:
    """Return the skips that an audit can take and still give a certificate. Anyone may skip a row or two."""
    likely = audit_lengths(search, np.zeros(1, dtype=np.int64), 0, alpha)[0] * search.skipping
    return int(min(np.ceil(1.5 * likely + 2 * np.sqrt(likely)) + _FIRST_SKIPS, _MOST_SKIPS))


def _expected_reads(search: Search, reads: np.ndarray, n_rows: int) -> float:
    """Return the mean length of an audit, by simulation."""
    rng, draws = np.random.default_rng(0), 400
    events = np.minimum(likely_missed(search, rng, draws) + rng.binomial(n_rows, search.skipping, draws), n_rows)
    # The places of the first events in the order, each uniform over what follows the last.
    behind = np.maximum(events[:, None] - np.arange(len(reads)), 0)
    later = rng.random((draws, len(reads))) ** (1 / np.maximum(behind, 1e-9))
    passes = n_rows * (1 - later.cumprod(axis=1)) >= reads
    return float(np.where(passes.any(axis=1), reads[passes.argmax(axis=1)], reads[-1]).mean())
