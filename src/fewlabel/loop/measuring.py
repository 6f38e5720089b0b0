"""The estimates of a job: which rows to draw for them, and what their answers show."""

import hashlib
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from fewlabel.audit.estimates import SKIPPED, Estimates, Tally, estimate
from fewlabel.loop.events import SurveyStarted
from fewlabel.loop.state import State
from fewlabel.loop.streams import SURVEYS
from fewlabel.loop.survey import Survey
from fewlabel.planning import sampling

_STILL_AGREEING = 0.99  # An audit's rows serve only while the model still gives this share of the labels that it froze.
_last: WeakKeyDictionary[Survey, tuple[int, Estimates | None]] = WeakKeyDictionary()  # A page asks for them often.


def estimates_of(state: State) -> Estimates | None:
    """Return what the job's random rows show of its labels, or None if it has no sample of them as they are."""
    if (survey := state.survey) is None:
        return None
    if _last.get(survey, (None,))[0] != state.evidence_version:
        _last[survey] = state.evidence_version, _estimates(state, survey)
    return _last[survey][1]


def _estimates(state: State, survey: Survey) -> Estimates | None:
    frozen, names = survey.frozen, state.classes.names
    present = np.append(state.classes.codes(survey.numbers), len(names))  # Classes may have been merged since.
    sizes = np.zeros((len(survey.sizes) + 1, len(names) + 1), dtype=np.int64)
    np.add.at(sizes[:-1].T, present, survey.sizes.T)
    rows = np.array([*state.answers, *state.skipped], dtype=np.int64)
    truths = np.append(state.classes.codes(state.answers.values()), np.full(len(state.skipped), SKIPPED))
    inside = np.flatnonzero(rows < len(frozen.strata))
    inside = inside[frozen.strata[rows[inside]] >= 0]
    # Rows that have come since, or whose answers were taken back, are a last stratum of which nothing is known.
    sizes[-1, -1] = state.unanswered - (int(survey.sizes.sum()) - len(inside))
    tally = Tally(
        sizes,
        strata=frozen.strata[rows[inside]].astype(np.int64),
        labels=present[frozen.codes[rows[inside]]],
        truths=truths[inside],
        sampled=np.isin(rows[inside], survey.sampled_rows(state.touched)),
        answered=np.bincount(truths[truths >= 0], minlength=len(names)),
        n_skipped=len(state.skipped),
        n_rows=state.n_present,
        sought=names.index(state.sought) if state.sought in names else None,
    )
    return estimate(tally, names)


def sampled_so_far(state: State, guesses: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the labels to measure, each row's stratum (-1 for none yet) and the rows already drawn in them.

    The rows that an audit or an earlier survey has read serve again, so their strata keep the labels of that time.
    """
    codes, strata = guesses.copy(), np.full(state.n_rows, -1, dtype=np.int16)
    if survey := state.survey:
        rows, frozen = state.surveyed_labels()
        codes[rows], strata[: len(survey.frozen.strata)] = frozen, survey.frozen.strata
        return codes, strata, survey.sampled_rows(state.touched)
    verdicts = dict(state.standing().parts)
    passed = {audit: verdict.tier for audit, verdict in verdicts.items()}
    rounds = {(state.audits[audit].batch, state.audits[audit].round) for audit in passed}
    may_overlap = len(rounds) > len(dict(rounds))  # Two rounds on one batch, beyond their passed tiers.
    last_round = max((frozen.round for frozen in state.audits.values()), default=0)
    drawn, free = [np.empty(0, dtype=np.int64)], state.untouched()
    for audit in passed or [audit for audit, frozen in state.audits.items() if frozen.round == last_round]:
        tier, read = audit.widest_sample(passed.get(audit, 0))
        rows = audit.rows_up_to(tier)
        beyond = rows[(audit.claim.tiers[rows] > passed.get(audit, -1)) & free[rows]]
        agreeing = np.sum(state.frozen_codes(audit, beyond) == guesses[beyond])
        if agreeing < _STILL_AGREEING * len(beyond) or not len(read) or may_overlap:
            if audit not in passed:
                continue
            tier, read = passed[audit], verdicts[audit].evidence
            rows = audit.rows_up_to(tier)
        if (strata[rows] < 0).all():
            # The passed tier is a stratum of its own, since further answers to it would wear the certificate down.
            failed = (audit.claim.tiers[rows] > passed.get(audit, tier)) if sampling.can_split(len(read)) else False
            strata[rows], codes[rows] = strata.max() + 1 + failed, state.frozen_codes(audit, rows)
            drawn.append(read[strata[read] >= 0])
    return codes, strata, np.concatenate(drawn)


def start_survey(state: State, classes: list[Any], guesses: np.ndarray, risk: np.ndarray, most: int) -> SurveyStarted:
    """Freeze every row's label, and draw up to `most` further rows: all for the goal "measure", else just enough.

    `guesses` and `risk` are the model's label for each row, and its chance of being wrong.
    """
    codes, strata, drawn = sampled_so_far(state, guesses)
    free, measures = state.untouched(), state.limits.goal == "measure"
    rest = np.flatnonzero(free & (strata < 0))
    strata[rest] = strata.max() + 1 + sampling.stratify(risk[rest], codes[rest], most if measures else None)
    # Answers to certified rows would wear the certificate down, and a sample of a stratum cannot pass them over.
    closed = np.isin(strata, strata[state.frozen_labels()[0]])
    members = [np.flatnonzero(strata == stratum) for stratum in range(strata.max() + 1)]
    counts = sampling.allocate(
        sizes=np.array(list(map(len, members))),
        risk=np.array([risk[rows].mean() if len(rows) else 0 for rows in members]),
        read=np.bincount(strata[drawn], minlength=len(members)),
        room=np.array([np.sum(free[rows] & ~closed[rows]) for rows in members]),
        most=most,
        half_width=0 if measures else sampling.HALF_WIDTH,
    )
    # As for an audit, the draw depends on the labels, so that a new job on mended ones does not ask the same rows.
    salt = int.from_bytes(hashlib.sha256(codes.astype("<i4").data).digest())
    rng = np.random.default_rng([state.seed, SURVEYS, len(state.answers), salt])
    new = [_draw(rows[~np.isin(rows, drawn)], free, count, rng) for rows, count in zip(members, counts, strict=True)]
    order = np.concatenate([drawn, rng.permutation(np.concatenate(new))])
    return SurveyStarted(classes, codes.astype(np.int16), strata, order)


def _draw(rows: np.ndarray, free: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Draw from the rows until `count` free ones have come up.

    Answered rows are drawn too, at no cost. They tend to be the hard ones, so a sample without them would flatter.
    """
    order = rng.permutation(rows)
    return order[: np.flatnonzero(free[order])[count - 1] + 1 if count else 0]
