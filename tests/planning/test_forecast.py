import numpy as np
import pytest

from fewlabel.audit.audit import Audit
from fewlabel.audit.claim import Proposal
from fewlabel.planning import forecast
from fewlabel.planning.calibration import calibrate, expit, logit


def run_audit(option, risk, rng):
    n = len(risk)
    wrong = rng.random(n) < risk
    proposal = Proposal("most", np.arange(n), option.sizes, 0.05, 0.045, option.length)
    audit = Audit(proposal.freeze(np.zeros(n), [rng.integers(2**31)]))
    while audit.running:
        for row in audit.questions(10).tolist():
            audit.record(row, not wrong[row])
    verdict = audit.verdict()
    return verdict.n_rows if verdict else 0


@pytest.mark.parametrize("middle", [-5.5, -3.5])
def test_the_forecast_is_near_what_audits_certify(middle):
    rng = np.random.default_rng(0)
    risk = expit(np.sort(rng.normal(middle, 2, 4000)))
    options = forecast.options(forecast.Outlook(4000, forecast.binned(risk), 0.0), 0.05, 0.045, 300, learning=False)
    option = max(options, key=lambda option: option.certified)
    assert np.mean([run_audit(option, risk, rng) for _ in range(30)]) == pytest.approx(option.certified, rel=0.12)


def test_no_audit_is_possible_with_few_answers_or_rows():
    assert forecast.faultless_options(10_000, 0.05, 0.045, 100)
    assert not forecast.faultless_options(10_000, 0.05, 0.045, 50)
    assert not forecast.faultless_options(20, 0.05, 0.045, 100)


def test_the_pace_follows_the_learning_curve():
    known = np.geomspace(20, 1000, 40)
    assert forecast.pace(known, expit(2 - 0.8 * np.log(known))) == pytest.approx(0.8, abs=0.1)
    assert forecast.pace(known, np.full(40, 0.15)) < 0.15


def test_calibration_corrects_overconfidence_and_keeps_the_ranking():
    rng = np.random.default_rng(0)
    chance = expit(np.sort(rng.normal(2, 1.5, 3000)))
    stated = expit(1.4 * logit(chance) + 0.5)
    corrected = calibrate(stated, rng.random(3000) < chance)(stated)
    assert np.abs(corrected - chance).mean() < 0.015 < np.abs(stated - chance).mean()
    assert np.all(np.diff(corrected) >= 0)


def test_calibration_without_evidence_changes_nothing():
    stated = np.array([0.2, 0.9])
    assert calibrate(np.empty(0), np.empty(0))(stated) == pytest.approx(stated)
