"""What a planner is told of a job: the whole pool, or one batch of it."""

from dataclasses import replace

import numpy as np

from fewlabel.loop.belief import Belief
from fewlabel.loop.measuring import sampled_so_far
from fewlabel.loop.state import State
from fewlabel.loop.streams import TIES
from fewlabel.planning import forecast, slips
from fewlabel.planning.situation import Situation

_LEAST_SPREAD = 0.2  # The doubt about the log odds of an error that no calibration removes.
_IMAGINED_ROWS, _IMAGINED_MISTAKES = 30, 0.2  # Nearly every model makes some confident mistakes.


def whole_pool(state: State, belief: Belief, codes: np.ndarray, confidence: np.ndarray, out: np.ndarray) -> Situation:
    """Return the situation of all rows, given each one's label and confidence, and the rows that are `out`."""
    limits, frozen = state.limits, np.zeros(state.n_rows, dtype=bool)
    frozen[state.frozen_labels()[0]] = True
    free = state.untouched()
    free[out] = free[list(state.hinted)] = False
    # Certified rows keep their labels and stay certified. Ties fall at random, not in the file's order.
    rows = np.flatnonzero(free & ((codes >= 0) | (limits.goal == "find")))
    rows = np.random.default_rng([state.seed, TIES]).permutation(rows)
    ranked = rows[np.argsort(-(confidence + frozen)[rows], kind="stable")]
    risk = 1 - confidence[ranked]
    risk += (1 - risk) * _confident_mistakes(belief, risk)

    known, spread = len(state.answers), float(np.hypot(belief.calibration.spread, _LEAST_SPREAD))
    outlook = forecast.Outlook.of(risk, spread=spread, certified=int(frozen.sum()), known=known)
    history = np.array([(past.known, past.error) for past in state.plans] + [(known, outlook.risk.mean())])
    _, strata, drawn = sampled_so_far(state, codes)
    last, slipping = state.plan, slips.likely_rate(state.looks.slips, known)
    assumed = not belief.learns and not state.alphas
    outlook = replace(outlook, pace=forecast.pace(*history.T), skipping=belief.skipping, assumed=assumed)
    if limits.second_look:
        per_read = slips.answers_per_read(slipping, limits.max_error or 0)
        outlook = replace(outlook, skipping=belief.skipping + slips.false_errors(slipping), per_read=per_read)
    return Situation(
        outlook,
        ranked,
        risk,
        codes[ranked],
        frozen[ranked],
        max_error=limits.max_error or 0.05,
        alpha_left=state.alpha_left(-1),
        earlier_audits=state.batches[-1].levels.count(limits.level),
        only_tried=state.batches[-1].only_tried,
        audited=bool(state.alphas),
        n_classes=len(state.classes),
        n_labels=state.n_present - len(state.skipped),
        unanswered=state.unanswered,
        left=state.left,
        out=len(out),
        budget=state.budget,
        learns=belief.learns,
        surprised=not belief.learns or not known or not belief.knows_two_classes or bool(belief.surprises.any()),
        sampled=(float(np.sum((strata >= 0) & state.untouched())) / max(state.unanswered, 1), len(drawn)),
        measured=last is not None and state.is_surveyed,
        # Within a budget, the last questions have been cut short for the audit.
        audit_is_due=state.budget is not None
        and last is not None
        and bool(last.learn and last.audit)
        and not state.learning_left,
    )


def one_batch(whole: Situation, state: State, batch: int, out: np.ndarray) -> Situation:
    """Return the part of the whole pool's situation that is about one batch."""
    if len(state.batches) == 1:
        return whole
    rows, counts = state.rows_of(batch), state.counts_in(batch)
    own = (whole.ranked >= rows.start) & (whole.ranked < rows.stop)
    names = "spread", "known", "pace", "skipping", "per_read", "assumed"
    shared = {name: getattr(whole.outlook, name) for name in names}
    return replace(
        whole,
        outlook=forecast.Outlook.of(whole.risk[own], certified=state.standing(batch=batch).n_rows, **shared),
        ranked=whole.ranked[own],
        risk=whole.risk[own],
        codes=whole.codes[own],
        frozen=whole.frozen[own],
        alpha_left=state.alpha_left(batch),
        earlier_audits=state.batches[batch].levels.count(state.limits.level),
        only_tried=state.batches[batch].only_tried,
        n_labels=counts.present - counts.skipped,
        unanswered=counts.unanswered,
        left=min(whole.left, counts.unanswered),
        out=whole.out if whole.left < counts.unanswered else sum(row in rows for row in out.tolist()),
        audit_is_due=whole.audit_is_due and state.plans[-1].batch == batch,
    )


def _confident_mistakes(belief: Belief, risk: np.ndarray) -> float:
    """Return by how much the safer half of the rows errs more than the model believes, as random rows show.

    Calibration keeps the model's slope, so it is slow to learn of errors that fall on safe and doubtful rows alike.
    """
    random = belief.evidence.random
    if not len(risk) or not random.any() or not belief.knows_two_classes:
        return 0
    believed, wrong = 1 - belief.calibration(belief.held_out[random].max(axis=1)), belief.surprises[random]
    safer = believed <= np.median(risk)
    expected = believed[safer].sum()
    beyond_luck = max(0, wrong[safer].sum() - expected - np.sqrt(expected) - 1)
    return float((beyond_luck + _IMAGINED_MISTAKES) / (safer.sum() + _IMAGINED_ROWS))
