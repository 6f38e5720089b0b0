"""The goal "each": certify the bound within every class. Each class needs an audit of its own, at a part of α."""

from dataclasses import replace

import numpy as np

from fewlabel.audit.boundary import faultless_reads
from fewlabel.audit.claim import Proposal
from fewlabel.planning import forecast
from fewlabel.planning.forecast import Option, Outlook
from fewlabel.planning.situation import Choice, Situation

#: Without a budget, the rows that an answer has to certify. Learning is held to more, as its forecast is less sure.
_WORTH, _WORTH_LEARNING = 1.0, 2.0
#: Without a budget, a class that fails costs the others nothing. So the errors are taken to be this share of those
#: believed, which gives a class its try where the model underrates itself.
_HOPE = 0.5
_CLASS_PRIZE = 0.5  # A class's first certificate is worth this many times its rows, which rules out gambles.
_LEARNING = (0.3, 1, 3, 8)  # The amounts of further learning that are tried, as multiples of the answers so far.
#: Without a budget, a job learns until each class of this many faultless audits' rows has this chance to pass, ...
_LARGE_CLASS, _GOOD_CHANCE = 3, 0.6
_LESSONS_PER_CLASS, _MOST_LEARNED = 200, 0.15  # ... or up to so many answers, and this share of the pool.
_USUAL_AUDIT = 0.7, 200  # The share of the rows that the audits end on, and their reads.

Plan = dict[int, Option]  #: An audit for each of some classes.


def choose(now: Situation) -> Choice:
    """Return the best way on."""
    amounts = [0, *(max(10, int(now.outlook.known * factor)) for factor in _LEARNING if now.learning)]
    plans = [(learn, _plan(now, learn)) for learn in amounts if learn < now.room]
    auditing, learning = (_WORTH, _WORTH_LEARNING) if now.budget is None else (0.1, 0.1)

    def value(learn: int, plan: Plan) -> float:
        return sum(_gain(now, code, one) - auditing * one.answers for code, one in plan.items()) - learning * learn

    learn, plan = max((pair for pair in plans if pair[1]), key=lambda pair: value(*pair), default=(0, {}))
    if lessons := _lessons_for_all_classes(now, plan):
        return _choice(now, max(lessons, learn), plan) if plan else Choice(lessons)
    if plan and now.earlier_audits < 2:
        return _choice(now, max(learn, now.first_lessons()), plan)
    if not now.outlook.certified and now.left == now.unanswered and now.unanswered < 3 * _faultless(now, now.n_classes):
        return Choice(now.left)  # The pool is too small for an audit, so it is asked in full.
    return Choice(now.learning_without_audit(), certified=now.outlook.certified)


def audit_now(now: Situation) -> Choice | None:
    """Return the audits to start at once, however poor their outlook. None if no labels could pass one."""
    plan = _plan(now, 0) or _plan(replace(now, risk=now.risk * now.max_error / 2), 0)
    return _choice(now, 0, plan) if plan else None


def _lessons_for_all_classes(now: Situation, plan: Plan) -> int:
    """Return the answers to learn from while some class has no good chance. An early audit would spend α on a few."""
    if now.budget is not None or not now.learning or now.earlier_audits:
        return 0
    large = np.sum(np.bincount(now.codes, minlength=1) > _LARGE_CLASS * _faultless(now, now.n_classes))
    if sum(option.chance >= _GOOD_CHANCE for option in plan.values()) >= large:
        return 0
    return max(0, min(_LESSONS_PER_CLASS * now.n_classes, int(_MOST_LEARNED * now.n_labels)) - now.outlook.known)


def _faultless(now: Situation, n_claims: int) -> float:
    return float(faultless_reads(now.max_error, now.alpha / max(n_claims, 1)))


def _plan(now: Situation, learn: int) -> Plan:
    """Return audits for as many of the largest classes as the room allows."""
    room = now.room - learn - now.kept_for_estimates(*_USUAL_AUDIT)
    sizes = np.bincount(now.codes[~now.frozen], minlength=1)
    codes = np.argsort(-sizes, kind="stable").tolist()
    count = sum(
        sizes[code] > 1.5 * _faultless(now, rank) and room > rank * _faultless(now, rank)
        for rank, code in enumerate(codes, 1)
    )
    best: Plan = {}
    # Fewer classes get longer audits and more of α each.
    for n_claims in dict.fromkeys([count, (2 * count + 2) // 3, (count + 2) // 3] if now.budget else [count]):
        options = {code: _best_audit(now, code, learn, n_claims, room // n_claims) for code in codes[:n_claims]}
        plan = {code: option for code, option in options.items() if option}
        best = max(best, plan, key=lambda plan: sum(_gain(now, *pair) for pair in plan.items()))
    return best


def _outlook(now: Situation, code: int, learn: int) -> Outlook:
    own = now.codes == code
    risk = forecast.after_learning(now.outlook, forecast.binned(now.risk[own]), learn)
    risk *= _HOPE if now.budget is None and now.learns else 1
    # Less is known of one class than of all together.
    spread = float(np.hypot(now.outlook.spread, 0.3))
    certified = int(now.frozen[own].sum())
    n_rows = max(int(own.sum() * (1 - learn / len(own))), certified)  # The rows learned from are not the machine's.
    return replace(now.outlook, n_rows=n_rows, risk=risk, spread=spread, certified=certified)


def _best_audit(now: Situation, code: int, learn: int, n_claims: int, room: int) -> Option | None:
    outlook = _outlook(now, code, learn)
    options = forecast.options(outlook, now.max_error, now.alpha / n_claims, room, learning=False)
    worth = _WORTH if now.budget is None else 0.25
    best = max(options, key=lambda option: _gain(now, code, option) - worth * option.answers, default=None)
    return best if best and _gain(now, code, best) > worth * best.answers else None


def _gain(now: Situation, code: int, option: Option) -> float:
    certified, rows = np.count_nonzero(now.frozen & (now.codes == code)), np.count_nonzero(now.codes == code)
    return option.certified - certified + (0 if certified else _CLASS_PRIZE * rows * option.chance)


def _choice(now: Situation, learn: int, plan: Plan) -> Choice:
    alpha = now.alpha / len(plan)
    proposals = [
        Proposal("each", now.ranked[now.codes == code], option.sizes, now.max_error, alpha, option.length, subject=code)
        for code, option in plan.items()
    ]
    others = int(np.sum(now.frozen & ~np.isin(now.codes, list(plan))))
    answers, certified = sum(one.answers for one in plan.values()), sum(one.certified for one in plan.values())
    return Choice(learn, proposals, answers, certified + others, [now.kept_for_estimates(*_USUAL_AUDIT)])
