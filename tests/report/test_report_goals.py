"""What the report says for each goal: the verdict, the estimates and the next steps."""

import html
import re
import shlex

import numpy as np
import pandas as pd
import pytest

from fewlabel import Labeler
from fewlabel.job.job import Job
from fewlabel.loop.events import MemoryLog, Planned
from fewlabel.report.commands import label_command
from fewlabel.report.estimates import largest_first
from fewlabel.report.history import replay
from tests.report.test_report_content import section

N = 3000
RARE = "<i>it's  rare"
TRUTH = np.where(np.arange(N) % 100, np.array(["a", "b"], dtype=object)[np.arange(N) % 2], RARE)


def text(page, name):
    return html.unescape(re.sub("<[^>]+>", "", section(page, name)))


def finished(labels=TRUTH, **settings):
    labeler = Labeler.from_predictions(labels, **settings)
    labeler.certify_now()
    labeler.run(TRUTH.__getitem__, 100)
    return labeler


@pytest.mark.parametrize(
    ("settings", "covers", "warns"),
    [
        ({}, "The certified rows as a whole", True),
        ({"goal": "all"}, "The file as a whole", True),
        ({"goal": "each"}, "each of those labels", False),
        ({"find": "b", "min_recall": 0.8, "max_error": None}, "The misses of “b”", False),
    ],
)
def test_each_goal_has_its_sentence_and_conditions(report, settings, covers, warns):
    labeler = finished(**settings)
    page, status = report(labeler), labeler.status()
    verdict = text(page, "certificate")
    assert str(status.certificate) in verdict
    assert covers in verdict
    assert (f"It says nothing of “{RARE}”" in verdict) == warns
    assert "<i>" not in page
    assert "Rows certified" in text(page, "progress")
    assert str(status.estimates) in text(page, "estimates")


def test_a_measurement_shows_every_estimate_and_is_no_certificate(report):
    labeler = finished(np.where(np.arange(N) % 7, TRUTH, "a"), goal="measure", budget=300)
    page, estimates = report(labeler), labeler.status().estimates
    assert 'class="verdict"' in page
    assert str(estimates) in text(page, "certificate")
    rows = [row.split("\n") for row in re.split(r"\n\s*\n", re.sub(" {3,}", "", text(page, "estimates")))]
    for name in labeler.classes:
        assert [name, str(estimates.shares[name]), str(estimates.precision[name]), str(estimates.recall[name])] in rows
    assert replay(labeler.events)[1] == [(0, 300)]
    assert "Rows certified" not in page


def test_a_job_that_fell_short_says_so_and_what_to_do(report):
    labeler = finished(np.where(np.arange(N) % 7, TRUTH, "a"), budget=200)
    page, steps = report(labeler), labeler.status().next_steps
    assert 'class="verdict missing"' in page
    assert steps
    calls = re.findall(r"labeler\.configure\(.*\)", text(page, "steps"))
    assert [eval(call.replace("labeler.configure", "dict")) for call in calls] == [step.changes for step in steps]
    assert all(step.text in text(page, "steps") for step in steps)


def test_a_steps_command_can_be_pasted(report):
    page = report(finished(), command=["fewlabel", "label", "my data.csv"])
    words = shlex.split(re.findall("fewlabel label .*", text(page, "steps"))[-1])
    assert words == ["fewlabel", "label", "my data.csv", "--find", RARE, "--budget", "none"]


def test_the_command_names_no_folder_above_the_data(tmp_path):
    pd.DataFrame({"x": range(30), "y": np.arange(30) % 7}).to_csv(data := tmp_path / "data.csv", index=False)
    assert label_command(Job.open(data)) == ["fewlabel", "label", "data.csv"]
    assert label_command(Job.open(data, tmp_path / "mine"))[3:] == ["--job", "mine"]


def test_no_estimate_shows_while_random_rows_are_asked(report):
    labeler = Labeler.from_predictions(TRUTH, goal="measure")
    labeler.tell(rows := labeler.ask(50), TRUTH[rows])
    page = report(labeler)
    assert "not measured yet" in text(page, "certificate")
    assert not section(page, "estimates")


def test_the_columns_that_the_labels_rest_on_are_listed(report):
    labeler = Labeler.from_predictions(TRUTH, log=(log := MemoryLog()))
    assert not section(report(labeler), "reliance")
    log.append([Planned(0, 0.1, 10, 0, 0, reliance={"age": 0.25, "<b>size": 0.75})])
    assert re.findall(r"(\S+)\s+(\d+)%", text(report(labeler), "reliance")) == [("<b>size", "75"), ("age", "25")]


def test_classes_come_in_the_order_of_the_status_and_the_two_samples_are_told_apart(report):
    is_right = (np.arange(N) < N // 2) | (np.arange(N) % 2 == 1)
    labeler = finished(np.where(is_right, TRUTH, "c"), score=-np.arange(N))
    page, status = report(labeler), labeler.status()
    shares = [status.estimates.shares[name].value for name in largest_first(status.estimates)]
    assert shares == sorted(shares, reverse=True)
    names = re.findall(r'<th scope="row">.*?<bdi>(.*?)</bdi>', section(page, "estimates"))
    assert list(map(html.unescape, names)) == largest_first(status.estimates)
    assert status.estimates.n_sampled != status.certificate.n_audited
    assert f"not the same as the audit’s {status.certificate.n_audited} rows" in text(page, "estimates")
