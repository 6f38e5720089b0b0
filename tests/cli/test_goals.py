"""Goals, next steps and priors on the command line. Known labels stand in for the person."""

import json
import re
import shlex

import numpy as np

from fewlabel import Labeler


def with_guesses(user, n_rows, wrong):
    """Write data.csv with a model's guesses and scores, and a rule that has gaps."""
    rng, rows = np.random.default_rng(0), user.rows(n_rows)
    for row in rows:
        erring = rng.random() < wrong
        row["llm"] = ("ham" if user.truth(row) != "ham" else "spam") if erring else user.truth(row)
        row["sure"] = f"{rng.random():.3f}"
        row["rule"] = user.truth(row) if rng.random() < 0.3 else ""
    user.write("data.csv", rows)


def take_step(user, flag):
    """Run the next step that has this flag, with `status` in place of the page."""
    [words] = [
        shlex.split(line) for line in re.findall(r"or: fewlabel label (.*)", user("status", "data.csv")) if flag in line
    ]
    user("status", *words)
    user.finish()


def test_a_failed_audit_ends_with_estimates_and_goes_on_to_mend(user):
    with_guesses(user, 1500, wrong=0.25)
    user("audit", "data.csv", "--predictions", "llm", "--score", "sure", "--ignore", "rule")
    user.finish()
    status, out = user.status(), user("status", "data.csv")
    assert status["certificate"] is None
    assert status["estimates"]["accuracy"]["low"] < 0.75 < status["estimates"]["accuracy"]["high"]
    assert re.search(r"labels are \d+% right \(\d+ to \d+\)", out)
    assert "did not pass" in out

    take_step(user, "--learn")
    assert user.status()["certified"] > 800
    assert np.mean([row["label"] == user.truth(row) for row in user.exported()]) > 0.99
    assert "The labels rest on" in user("status", "data.csv")


def test_python_goes_on_to_mend_where_it_has_the_rows():
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=1500)
    X, guesses = 9 * truth[:, None] + rng.normal(size=(1500, 2)), truth ^ (rng.random(1500) < 0.25)
    blind, seeing = Labeler.from_predictions(guesses), Labeler.from_predictions(guesses, X=X)
    for labeler in (blind, seeing):
        assert labeler.run(truth.__getitem__, 50).certificate is None
    assert not any("learn" in step.changes for step in blind.status().next_steps)
    assert "did not pass" in seeing.status().message
    seeing.configure(**seeing.status().next_steps[0].changes)
    seeing.configure(budget=seeing.status().answers + 5)
    seeing.run(truth.__getitem__, 50)
    assert "did not pass" not in seeing.status().message  # That audit was about the labels before they were mended.
    seeing.configure(budget=None)
    assert seeing.run(truth.__getitem__, 50).certificate.n_rows > 800


def test_a_job_changes_its_goal_and_keeps_its_answers(user):
    user.write("data.csv", user.rows(1200))
    user("ask", "data.csv", "--goal", "measure", "--budget", 150)
    user.finish()
    measured = user.status()
    assert measured["certificate"] is None
    assert measured["estimates"]["shares"]["ham"]["low"] <= 1 / 3 <= measured["estimates"]["shares"]["ham"]["high"]
    user("status", "data.csv", "--find", "Ham", "--min-recall", "90%", "--budget", "none")
    assert user.status()["answers"] == measured["answers"]
    user.finish()
    assert "at least 90% of all “ham” is labeled “ham”" in user("status", "data.csv")


def test_several_priors_with_scores_are_hidden_and_used(user):
    with_guesses(user, 300, wrong=0.1)
    flags = ["--prior-column", "llm", "--prior-score", "sure", "--prior-column", "rule"]
    assert not {"llm", "sure", "rule"} & set(user.asked(*flags)[0])
    assert np.mean([row["label"] == user.truth(row) for row in user.exported()]) > 0.85
    assert "needs a --prior-column" in user.refused("ask", "data.csv", "--job", "other", "--prior-score", "sure")


def test_method_names_a_common_classifier(user):
    user.write("data.csv", [row | {"kind": user.truth(row)} for row in user.rows(300)])
    out = user("simulate", "data.csv", "--truth", "kind", "--method", "logistic", "--budget", 20, "--json")
    assert min(json.loads(out)["recall"].values()) > 0.95


def test_piling_skips_bring_the_offer_of_a_class(user):
    assert "none of these" in user.answer([row | {"label": "", "skip": "x"} for row in user.asked(n=12)])
