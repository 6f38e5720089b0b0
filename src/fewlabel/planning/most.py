"""The goal "most": certify as many rows as possible."""

from dataclasses import replace

import numpy as np

from fewlabel.audit.boundary import faultless_reads
from fewlabel.audit.claim import Proposal
from fewlabel.planning import forecast
from fewlabel.planning.forecast import Option, Outlook
from fewlabel.planning.situation import Choice, Situation, next_alpha

#: Without a budget, the further rows that an answer has to certify to be worth asking for. Learning has a lower bar,
#: since it also improves the rows that stay guesses.
WORTH_LEARNING, WORTH_AUDITING = 2.0, 3.0
#: Within a budget: what an answer costs when options are compared, and the rows that each audit answer must certify.
WORTH_IN_BUDGET, LEAST_IN_BUDGET = 0.1, 0.25
#: Having a certificate at all is worth this many rows for two audits. For the first, which takes most of α, it is
#: worth this share of the pool as well. That rules out gambles.
FIRST_ROWS, FIRST_SHARE = 600, 0.5
_SAFE_ROWS_PACE = 0.7  # The errors of the safer rows, on which an audit turns, fall more slowly than the mean.
_LIKELY_AGAIN = 0.6  # A further audit with less of a chance would only waste α, which a later step needs.
_LIKELY_FIRST = 0.4  # Without a budget, the same for the first: a long shot is cheap in answers, but takes most of α.
_OUTLASTS_AN_ERROR = 2.2  # Such an audit's length, as a multiple of a faultless one's.
_USUAL_AUDIT = 0.6, 200  # The share of the rows that an audit ends on, and its reads, for a first guess.
#: A quick try's part of α, and the rows that it needs for each read of a faultless audit.
_QUICK_ALPHA_PART, _QUICK_ROWS = 0.4, 7
#: The believed error at which it starts, as a multiple of `max_error`; its length, as one of a faultless audit's; and
#: its tiers. The first has room for one error, and the second for none.
_QUICK_TRY, _QUICK_TRY_UNSURPRISED = (1.2, 2.0, (0.9, 0.95, 1.0)), (2.2, 1.25, (1.0,))
_QUICK_SPARE = 0.02  # It uses up its reserve, so this share of the rows is added for later edits and answers.
_GOOD_RECORD = 0.3  # The believed error, as a share of `max_error`, up to which a new batch gets a short audit at once.
#: As multiples of a faultless audit's reads: its length, with room for one error; its likely answers; the fewest rows.
_RECORD_LENGTH, _RECORD_ANSWERS, _RECORD_ROWS = 2.4, 1.5, 5
_FEW_LEFT = 200  # A job that learns from all but so many rows asks about most of those too, for its estimates.
#: Such a job plans for this share of the errors that its model believes, and needs this chance of passing then.
_HOPED_FOR, _HOPED_FOR_UNSURPRISED, _FAIR_CHANCE = 0.15, 0.03, 0.3


def choose(now: Situation) -> Choice:
    """Return the best way on."""
    if choice := _quick_try(now) or _on_its_record(now) or _instead_of_asking_all(now):
        return choice
    if now.only_tried and not now.outlook.certified:
        now = replace(now, earlier_audits=0)  # The first full audit is still to come.
    options = _options(now, now.outlook, now.learning)
    if (best := _best(now, options)) is not None:
        return _choice(now, max(best.learn, now.first_lessons()), best)
    if now.outlook.certified == now.unanswered:
        return Choice(certified=now.outlook.certified)
    faultless = forecast.faultless_options(now.unanswered, now.max_error, now.alpha, now.left)
    pays = any(option.certified >= option.answers for option in faultless)
    if not pays and not now.outlook.certified and now.left == now.unanswered:
        return Choice(now.left)  # The pool is too small for an audit, so it is asked in full.
    learn = now.learning_without_audit()
    # Without any audit, too little is known of the error to give up.
    if not learn and not now.earlier_audits and (tries := [one for one in options if _worth_a_try(now, one)]):
        return _choice(now, 0, max(tries, key=lambda option: _expected_gain(now, option) - option.answers))
    return Choice(learn, certified=now.outlook.certified)


def audit_now(now: Situation) -> Choice | None:
    """Return the best audit to start at once, however poor its outlook. None if no labels could pass one."""
    # Where the model sees no chance, it may be better than it believes.
    hopeful = replace(now.outlook, risk=now.outlook.risk * now.max_error / 2, skipping=0.0)
    for outlook in (now.outlook, hopeful):
        if options := _options(now, outlook, learning=False):
            return _choice(now, 0, _best(now, options) or max(options, key=lambda option: option.chance))
    return None


def _quick_try(now: Situation) -> Choice | None:
    """Return a short first audit, once the model takes the whole pool for good enough or has never been surprised.

    On an easy pool a model is often ten times better than it believes, and only random rows can show that. On any
    other the try ends after a few errors, and its rows correct the model's confidence.
    """
    affordable = now.budget is None or not now.surprised
    if now.audited or not now.learns or not affordable or now.first_lessons() or not len(now.risk):
        return None
    doubt, factor, tiers = _QUICK_TRY if now.surprised else _QUICK_TRY_UNSURPRISED
    alpha = now.alpha_left * _QUICK_ALPHA_PART
    least = int(faultless_reads(now.max_error, alpha))
    if (
        now.risk.mean() > doubt * now.max_error
        or len(now.ranked) < _QUICK_ROWS * least
        or now.room < factor * least * now.outlook.per_read
    ):
        return None
    sizes = np.unique((np.array(tiers) * len(now.ranked)).astype(int))
    spare = int(_QUICK_SPARE * len(now.ranked))
    proposal = Proposal("most", now.ranked, sizes, now.max_error, alpha, int(factor * least), spare=spare)
    return Choice(0, [proposal], int(_QUICK_TRY_UNSURPRISED[1] * least), len(now.ranked) - proposal.length, quick=True)


def _on_its_record(now: Situation) -> Choice | None:
    """Return a short audit of all rows of a new batch, where earlier audits have shown the labels to be very good."""
    if not now.audited or now.earlier_audits or now.outlook.certified or not len(now.risk):
        return None
    alpha, believed = next_alpha(now.alpha_left, budgeted=True), now.risk.mean() + now.outlook.skipping
    least = faultless_reads(now.max_error, alpha)
    length = int(_RECORD_LENGTH * least)
    if believed > _GOOD_RECORD * now.max_error or len(now.ranked) < _RECORD_ROWS * least or now.room < length:
        return None
    proposal = Proposal("most", now.ranked, np.array([len(now.ranked)]), now.max_error, alpha, length, spending_power=1)
    answers = int(_RECORD_ANSWERS * least * now.outlook.per_read)
    return Choice(0, [proposal], answers, len(now.ranked) - answers)


def _instead_of_asking_all(now: Situation) -> Choice | None:
    """Return the audit that would certify most, for a pool so small that the job would else ask nearly all of it.

    A failed audit then wastes no answer. So this plans for an easy pool, where a model is far better than it believes.
    """
    learn = now.learning_without_audit()
    if now.budget is not None or not learn or now.unanswered > learn + _FEW_LEFT:
        return None
    hope = _HOPED_FOR if now.surprised else _HOPED_FOR_UNSURPRISED
    options = _options(now, replace(now.outlook, risk=hope * now.outlook.risk), now.learning)
    if not (fair := [option for option in options if option.chance >= _FAIR_CHANCE]):
        return None
    best = max(fair, key=lambda option: option.certified)
    return _choice(now, max(best.learn, now.first_lessons()), best)


def _options(now: Situation, outlook: Outlook, learning: bool) -> list[Option]:
    """Return the audits that leave enough for the estimates or, if there are none, those that fit at all."""
    outlook = replace(outlook, pace=_SAFE_ROWS_PACE * outlook.pace)
    for kept in dict.fromkeys([now.kept_for_estimates(*_USUAL_AUDIT), 0]):
        if options := forecast.options(outlook, now.max_error, now.alpha, max(0, now.room - kept), learning=learning):
            return options
    return []


def _best(now: Situation, options: list[Option]) -> Option | None:
    last_resort = now.budget is None and not now.outlook.certified  # Such a job gets one more try.

    def pays(option: Option) -> bool:
        if now.earlier_audits > last_resort and option.chance < _LIKELY_AGAIN:
            return False
        if now.budget is None:
            return _value(now, option) > 0 and (now.earlier_audits > 0 or option.chance >= _LIKELY_FIRST)
        return option.certified - now.outlook.certified >= LEAST_IN_BUDGET * option.answers

    return max(filter(pays, options), key=lambda option: _value(now, option), default=None)


def _worth_a_try(now: Situation, option: Option) -> bool:
    """Say whether an audit can start at once and, without a budget, is likely to pass or outlasts an error."""
    long_enough = option.length >= _OUTLASTS_AN_ERROR * faultless_reads(now.max_error, now.alpha)
    return not option.learn and bool(now.budget is not None or long_enough or option.chance >= _LIKELY_FIRST)


def _value(now: Situation, option: Option) -> float:
    """Return the rows that an option is expected to add, less the worth of its answers."""
    if now.budget is None:
        cost = WORTH_LEARNING * option.learn + WORTH_AUDITING * option.answers
    else:
        cost = WORTH_IN_BUDGET * (option.learn + option.answers)
    return _expected_gain(now, option) - cost


def _expected_gain(now: Situation, option: Option) -> float:
    """Return the rows that an option is expected to add, with the prize for a first certificate."""
    outlook, audits = now.outlook, now.earlier_audits
    prize = 0 if outlook.certified else FIRST_ROWS * (audits < 2) + FIRST_SHARE * outlook.n_rows * (audits < 1)
    return option.certified - outlook.certified + prize * option.chance


def _choice(now: Situation, learn: int, option: Option) -> Choice:
    proposal = Proposal("most", now.ranked, option.sizes, now.max_error, now.alpha, option.length)
    spare, keep = (
        max(0, now.room - learn - int(option.length * now.outlook.per_read)),
        [now.kept_for_estimates(*_USUAL_AUDIT)],
    )
    if not learn:  # The farther an audit gets, the less is left to sample.
        keep = [now.kept_for_estimates(size / now.unanswered, option.length // 2) for size in option.sizes]
    return Choice(learn, [proposal], option.answers, option.certified, [min(kept, spare) for kept in keep])
