"""The goal "all": finish the file, with a person answering the rows that are too doubtful for the machine."""

from statistics import NormalDist

import numpy as np

from fewlabel.audit.boundary import faultless_reads
from fewlabel.audit.claim import Proposal
from fewlabel.planning.calibration import expit, logit
from fewlabel.planning.forecast import LONGEST_AUDIT, SCENARIOS, after_learning
from fewlabel.planning.situation import Choice, Situation, next_alpha

#: An audit reads about `_READS` × rows ** `_READS_POWER`. A longer one certifies less than its further answers take.
_READS, _READS_POWER = 0.42, 0.7
_TIERS = 100
_PASSING, _USUAL_ALPHA = 0.75, 0.045  # A tier usually passes at this α if it holds this share of the errors allowed.
_SAFE = 0.15  # The first tier is expected to hold this share of them, so that a poor forecast does not fail it.
_MOST_LEARNED = 3000  # Beyond this, a fit takes long and teaches little.
_WORTH_LEARNING = 0.005  # The share of the pool that further learning must add to the machine's part.
_FIRST_SKIPS = 0.004  # The share of the rows that may be skipped although none has been so far.


def choose(now: Situation) -> Choice:
    """Return the best way on. Learning costs nothing while it asks about rows that a person would get anyway."""
    if now.outlook.certified:
        return finish(now)
    if not now.outlook.known and not len(now.ranked) and (learn := now.learning_without_audit()):
        return Choice(learn)  # No row has a label yet.
    amounts = [0]
    if now.learning:
        most = min(_MOST_LEARNED - now.outlook.known, len(now.ranked) - 1, now.room - _length(now))
        amounts += [amount for amount in (20, 40, 80, 160, 320, 640, 1280, 2560) if amount <= most]
    left_to_machine = [_passing_tier(now, amount) for amount in amounts]
    enough = max(left_to_machine) - _WORTH_LEARNING * now.n_labels
    learn, size = next(pair for pair in zip(amounts, left_to_machine, strict=True) if pair[1] >= enough)
    return _audit(now, max(learn, now.first_lessons()), size) or finish(now)


def audit_now(now: Situation) -> Choice | None:
    """Return the audit to start at once, or None if there is no room for one."""
    return _audit(now, 0, _passing_tier(now, 0))


def likely_answers(now: Situation) -> int:
    """Return what finishing the file would take from here, with no more learning."""
    # Earlier audits may have left little α, and the margin that a tier needs grows with the test's normal quantile.
    stricter = NormalDist().inv_cdf(_alpha(now)) / NormalDist().inv_cdf(_USUAL_ALPHA)
    passing = _passing_tier(now, 0, 1 - (1 - _PASSING) * max(stricter, 1))
    return now.unanswered - max(0, passing - _length(now))


def finish(now: Situation) -> Choice:
    """Ask about all rows that no passed tier holds, as far as the budget goes."""
    rest = now.unanswered - now.outlook.certified
    learn = rest if rest <= now.left else max(0, now.left - now.kept_for_estimates())
    return Choice(learn, certified=now.outlook.certified, finishing=True)


def _allowed(now: Situation) -> int:
    """The errors that the file may hold. Skipped rows get no label, so those still to come make it a little shorter."""
    return int(now.max_error * (now.n_labels - (2 * now.outlook.skipping + _FIRST_SKIPS) * now.unanswered) + 1e-9)


def _alpha(now: Situation) -> float:
    """The first tier is all but sure to pass, so as little is kept for a second audit as within a budget."""
    return next_alpha(now.alpha_left, budgeted=True)


def _length(now: Situation) -> int:
    least = 1.5 * faultless_reads(now.max_error, _alpha(now))
    return int(np.clip(_READS * len(now.ranked) ** _READS_POWER, min(least, len(now.ranked) / 4), LONGEST_AUDIT)) + 1


def _passing_tier(now: Situation, learn: int, share: float = _PASSING) -> int:
    """Return about how many rows hold this `share` of the errors allowed, once the riskiest are learned from."""
    log_odds = logit(after_learning(now.outlook, now.risk[: len(now.risk) - learn], learn))
    risks = (expit(log_odds + shift) + now.outlook.skipping for shift in SCENARIOS * now.outlook.spread)
    return int(np.mean([np.searchsorted(risk.cumsum(), share * _allowed(now)) for risk in risks]))


def _audit(now: Situation, learn: int, likely_size: int) -> Choice | None:
    n_rows, allowed = len(now.ranked), _allowed(now)
    length = min(_length(now), int((now.room - learn) / now.outlook.per_read))
    if allowed < 1 or length < 1 or n_rows < 2 or now.earlier_audits > 2:
        return None
    # A tier of no more rows than errors allowed cannot fail. Labels with no record, or a bad one, start there.
    trusted = _passing_tier(now, 0, _SAFE) if now.learns and not now.earlier_audits else 0
    first = min(max(allowed if now.earlier_audits else 2 * allowed, trusted), n_rows)
    sizes = np.unique(np.linspace(first, n_rows, 1 + _TIERS * (n_rows - first) // n_rows).round().astype(int))
    proposal = Proposal(
        "all", now.ranked, np.union1d(sizes, [n_rows]), now.max_error, _alpha(now), length, allowed=allowed
    )
    certified = max(0, likely_size - length)
    answers = now.unanswered - learn - certified + round(length * (now.outlook.per_read - 1))
    return Choice(learn, [proposal], answers, certified)
