"""The manual's examples work, and its links lead somewhere."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fewlabel import Job
from fewlabel.cli.app import app, run

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
RECIPES = ROOT / "docs" / "recipes.md"
#: A few of banking77's intents make a short job. The recipes name the first two.
INTENTS = ["lost_or_stolen_card", "card_arrival", "exchange_rate", "age_limit", "change_pin", "request_refund"]
CERTIFIED = "With 95% confidence, at most 5% of them are wrong."


def blocks(text, language):
    return re.findall(rf"(?<!<!-- not run -->\n)^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def run_python(text, folder):
    script = "\n".join(blocks(text, "python"))
    done = subprocess.run([sys.executable, "-c", script], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize(
    "page", [page for page in PAGES if page != RECIPES and blocks(page.read_text(), "python")], ids=lambda p: p.stem
)
def test_python_examples_run(page, tmp_path):
    run_python(page.read_text(), tmp_path)


def recipe(heading):
    """Return the text under a heading of the recipes, up to the next one."""
    return re.search(rf"^#+ {heading}\n(.*?)(?=^## |\Z)", RECIPES.read_text(), re.MULTILINE | re.DOTALL)[1]


class Reader:
    """Someone who types a recipe's commands, and whose answers are banking77's known labels."""

    def __init__(self, known, capsys):
        self.known, self.capsys = known, capsys

    def types(self, block):
        """Run a block of commands, and return what they print. A to-do file is filled in before it is handed back."""
        for line in block.splitlines():
            program, *words = shlex.split(line, comments=True)
            assert program == "fewlabel"
            if words[0] == "answer":
                todo = pd.read_excel(words[2], engine="openpyxl")
                todo.assign(label=self.known.category[todo.id].to_numpy()).to_excel(words[2], index=False)
            assert run(words) == 0, self.capsys.readouterr().err
        return self.capsys.readouterr().out

    def follows(self, heading):
        return self.types("".join(blocks(recipe(heading), "sh")))

    def answer_on_the_page(self, job, **address):
        """Take the place of the page, which has tests of its own. Each file holds a start of the known rows."""
        job.labeler.expect_people()
        job.labeler.run(lambda rows: self.known.category.to_numpy()[rows], batch_size=25)

    def export(self):
        """Return the exported rows, each with its true label."""
        return pd.read_csv("labeled.csv").join(self.known.category, on="id")


@pytest.fixture
def reader(shared, tmp_path, monkeypatch, capsys):
    known = pd.read_csv(shared("data/banking77.csv")).rename(columns={"label": "category"})
    known = known[known.category.isin(INTENTS)].sample(frac=1, random_state=0).reset_index(drop=True).rename_axis("id")
    monkeypatch.chdir(tmp_path)
    known[["text"]].to_csv("messages.csv")
    reader = Reader(known, capsys)
    monkeypatch.setattr("fewlabel.web.server.serve", reader.answer_on_the_page)
    return reader


def test_the_file_to_try(reader):
    reader.known.to_csv("banking77.csv", index=False)
    assert CERTIFIED in reader.follows("Recipes")


def test_label_a_file(reader):
    assert CERTIFIED in reader.follows("Label a file")
    rows = reader.export()
    assert (rows.label == rows.category).mean() > 0.95
    assert (rows.label_source == "certified").mean() > 0.5
    assert Path("report.html").exists()


def test_check_and_mend_an_llms_labels(reader):
    rng, truth = np.random.default_rng(0), reader.known.category
    score = rng.random(len(truth))
    guesses = truth.where(rng.random(len(truth)) > 0.4 * (1 - score), rng.choice(INTENTS, len(truth)))
    reader.known[["text"]].assign(llm_label=guesses, llm_score=score).to_csv("tickets.csv")
    reader.follows("Check and mend an LLM's labels")
    rows = reader.export()
    rest = rows[rows.label_source != "person"]
    assert (rest.label != rest.category).mean() < 0.05 < (rest.llm_label != rest.category).mean()


def test_find_a_rare_class(reader):
    assert "at least 90%" in reader.follows("Find a rare class").lower()
    rows = reader.export()
    assert (rows.label[rows.category == INTENTS[0]] == INTENTS[0]).mean() >= 0.9


def test_count_classes(reader):
    printed = reader.follows("Count classes")
    shares = Job.open("messages.csv").labeler.status().estimates.shares
    for intent, share in reader.known.category.value_counts(normalize=True).items():
        assert intent in printed
        assert shares[intent].value == pytest.approx(share, abs=0.02)


def test_work_as_a_team(reader):
    assert CERTIFIED in reader.follows("Work as a team")
    ann, ben = (set(pd.read_excel(name, engine="openpyxl").id) for name in ("ann.xlsx", "ben.xlsx"))
    assert ann and ben and not ann & ben
    assert ann | ben <= set(Job.open("messages.csv").labeler.answers)


def test_new_rows_every_week(reader):
    first, later = blocks(recipe("New rows every week"), "sh")
    reader.known[["text"]][:450].to_csv("messages.csv")
    reader.types(first)
    reader.known[["text"]][3:].to_csv("messages.csv")
    reader.types(later)
    status = Job.open("messages.csv").labeler.status()
    assert status.removed == 3
    assert [batch.certificate is not None for batch in status.batches] == [True, True]


def test_ship_the_model(reader, tmp_path):
    reader.known[["text"]][:-50].to_csv("messages.csv")
    reader.known[["text"]][-50:].to_csv("new.csv")
    reader.follows("Ship the model")
    rows = reader.export()
    assert (rows.label == rows.category).mean() > 0.9
    assert run_python(recipe("Ship the model"), tmp_path).startswith("card_arrival")


def test_every_command_shown_has_its_flags():
    shown = [
        line for page in PAGES for line in re.findall(r"(?:^ *|`)fewlabel ([a-z][^`|\n]*)", page.read_text(), re.M)
    ]
    commands = [shlex.split(line, comments=True) for line in shown if line.split()[0] in app.commands]
    assert len(commands) > 20
    for name, *words in commands:
        parameters = app.commands[name].params
        flags = {flag for parameter in parameters for flag in parameter.opts + parameter.secondary_opts} | {"--help"}
        assert {word for word in words if re.match(r"--?[a-z]", word)} <= flags, (name, words)


def anchors(page):
    """Return the names by which GitHub links to a page's headings."""
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.stem)
def test_links_lead_to_files_and_headings(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), (name, anchor)
