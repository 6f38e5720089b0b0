import re

import matplotlib
import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.neighbors import KNeighborsClassifier

from fewlabel import FewlabelError, Job, Labeler, open_job
from fewlabel.report.classes import worse_than_bound
from fewlabel.report.history import replay
from fewlabel.report.html import write_report
from fewlabel.report.pool_map import LEAST_ANSWERED, MOST_ROWS, sample_rows


def section(page, name):
    """Return a section's markup, or None where the report leaves it out."""
    found = re.search(f'<section id="{name}".*?</section>', page, re.DOTALL)
    return found and found[0]


def class_table(page):
    rows = re.findall(r'<th scope="row">.*?<bdi>(.*?)</bdi>(.*?)</tr>', section(page, "classes"), re.DOTALL)
    return {name: re.findall(r'class="number">(?:<strong>)?([^<]+)', cells) for name, cells in rows}


def test_a_job_without_answers_claims_nothing(report, blobs):
    page = report(Labeler(blobs(["a", "b"], 60)[0]))
    assert "No certificate" in page
    assert "No label" in section(page, "sources")
    assert section(page, "map")
    assert not any(section(page, name) for name in ("classes", "progress", "doubts"))


def test_the_table_agrees_with_the_result(report):
    truth = np.arange(6000) % 3
    labeler = Labeler.from_predictions(np.where(np.arange(6000) % 100, truth, 0), classes=[7])
    result = labeler.run(lambda rows: truth[rows])
    page = report(labeler)

    assert str(result.certificate) in section(page, "certificate")
    table = class_table(page)
    assert table.pop("7") == ["0", "0", "0", "0", "–"]
    assert len(table) == 3
    for name, cells in table.items():
        own = result.source[result.labels == int(name)]
        expected = [np.sum(own == source) for source in ("person", "certified", "guess")]
        assert cells == [f"{count:,}" for count in (*expected, *labeler.audit_counts()[int(name)])]
    assert not section(page, "map")
    assert "looks worse" not in page


def test_a_bad_class_under_a_true_certificate_is_called_out(report):
    truth = np.arange(30_000) % 10
    guesses = np.where(np.arange(30_000) % 50, truth, 10)  # Always wrong, on 2% of the rows.
    for seed in range(30):  # Until an audit happens to meet the class three times.
        labeler = Labeler.from_predictions(guesses, random_state=seed)
        labeler.run(lambda rows: truth[rows], 50)
        if labeler.audit_counts().get(10, (0, 0))[1] >= 3:
            break
    page = report(labeler)
    assert re.findall(r"<bdi>(\w+)</bdi> looks worse", page) == ["10"]
    assert next(iter(class_table(page))) == "10"


@pytest.mark.parametrize("n_classes", [2, 10, 77])
def test_classes_at_the_bound_are_rarely_called_out(n_classes):
    rng = np.random.default_rng(0)
    audits = rng.multinomial(300, np.full(n_classes, 1 / n_classes), size=2000)
    blamed = [worse_than_bound(audited, rng.binomial(audited, 0.05), 0.05, 0.05).any() for audited in audits]
    assert np.mean(blamed) <= 0.05


def test_little_evidence_calls_nothing_out():
    called = worse_than_bound(np.array([0, 1, 4, 6, 100]), np.array([0, 1, 1, 4, 6]), 0.05, 0.05)
    assert called.tolist() == [False, False, False, True, False]


def test_a_running_audit_shows_no_guess(report, blobs):
    X, truth = blobs(["a", "b", "c"], 400)

    def auditing(method):
        labeler = Labeler(X, [*truth[:40], *[None] * 360], method=method, max_error=0.2)
        labeler.certify_now()
        return labeler

    # The two jobs have the same answers and other guesses.
    one, other = auditing(KNeighborsClassifier(1)), auditing(DummyClassifier())
    assert one.status().stage == other.status().stage == "auditing"
    assert np.any(one.result().labels != other.result().labels)
    pages = report(one, withhold=one.ask(5)), report(other)
    assert len({re.search(r"<img [^>]*>", page)[0] for page in pages}) == 1
    assert "held back" in section(pages[0], "doubts")
    assert re.search(rf"No label</dt>\s*<dd>{np.sum(one.result().source == 'none')} ", pages[0])


def test_a_slip_is_listed_with_its_row(report, blobs):
    X, truth = blobs(["a", "b"], 80)
    labeler = Labeler(X, [*truth[:30], "b", *[None] * 49], max_error=None)
    doubts = section(report(labeler, describe_row=lambda row: f"content of {row}"), "doubts")
    assert re.findall(r"Row (\d+) was answered", doubts)[0] == "30"
    assert "content of 30" in doubts


def test_progress_follows_the_job():
    truth = np.arange(3000) % 2
    labeler = Labeler.from_predictions(truth)
    result = labeler.run(lambda rows: truth[rows])
    curves, audits = replay(labeler.events)
    answers, certified = curves["Rows certified"]
    assert audits == [(0, labeler.status().answers)]
    assert (certified[0], certified[-1]) == (0, result.certificate.n_rows / 3000)
    assert answers[-1] == labeler.status().answers
    assert curves["Classes met"][1][-1] == 1


def test_the_users_matplotlib_settings_change_nothing(report):
    labeler = Labeler.from_predictions(["a", "b"] * 50, y=["a", *[None] * 99])
    plain = report(labeler)
    with matplotlib.rc_context({"text.usetex": True, "font.size": 40}):
        assert report(labeler) == plain


def test_a_million_rows_are_sampled_with_their_answers():
    answered = np.arange(1_000_000) % 2000 == 0
    rows = sample_rows(answered)
    assert len(np.unique(rows)) == MOST_ROWS
    assert answered[rows].sum() == LEAST_ANSWERED
    assert len(sample_rows(np.ones(5000, dtype=bool))) == MOST_ROWS
    assert sample_rows(np.arange(300) < 250).tolist() == list(range(300))


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(FewlabelError, match=r"Cannot write .*nowhere"):
        write_report(tmp_path / "nowhere" / "report.html", Labeler.from_predictions(["a", "b"]))


def test_batches_and_edited_rows_are_shown_and_removed_rows_are_not_counted(report, blobs, tmp_path):
    X, truth = blobs(["a", "b"], 260)
    frame = pd.DataFrame({"id": range(260), "x": X[:, 0].round(3), "guess": truth})
    frame[:200].to_csv(path := tmp_path / "data.csv", index=False)
    labeler = Job.open(path, predictions="guess", max_error=0.2).labeler
    labeler.run(lambda rows: truth[rows])
    frame.loc[edited := max(labeler.answers), "x"] = 99
    frame[2:].to_csv(path, index=False)
    in_frame = open_job(Job.open(path).folder, frame[2:], predictions=truth[2:])
    for labeler, row in [(Job.open(path).labeler, edited), (in_frame, edited - 2)]:
        page = report(labeler)
        assert f"Row {row} was answered <strong><bdi>{truth[edited]}" in section(page, "edited")
        assert "Batch 2, 60 rows: No certificate" in section(page, "batches")
        assert "258 rows" in section(page, "sources")
        assert "No label" not in section(page, "sources")
