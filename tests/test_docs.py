"""The manual's examples work, and its links lead somewhere."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from fewlabel.cli.app import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"(?<!<!-- not run -->\n)^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def run(command, script, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        [*command, script], cwd=folder, env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.stem)
def test_python_examples_run(page, tmp_path):
    run([sys.executable, "-c"], "\n".join(blocks(page, "python")), tmp_path)


def test_the_tutorial_ends_with_a_certificate(shared, tmp_path):
    known = pd.read_csv(shared("data/banking77.csv")).rename(columns={"label": "category"})
    known = known[known.category.isin(known.category.unique()[::8])]  # Fewer intents make a shorter job.
    known.to_csv(tmp_path / "banking77.csv", index=False)
    script = "\n".join(blocks(ROOT / "docs" / "tutorial.md", "sh")).replace("--budget 1500", "--budget 400")
    assert "With 95% confidence, at most 5% of them are wrong." in run(["bash", "-ec"], script, tmp_path)
    labeled = pd.read_csv(tmp_path / "labeled.csv")
    assert (labeled.label == known.category.to_numpy()).mean() > 0.95
    assert pd.read_csv(tmp_path / "new-labeled.csv").label[0] == "card_arrival"


def test_every_command_shown_has_its_flags():
    shown = [
        line for page in PAGES for line in re.findall(r"(?:^ *|`)fewlabel ([a-z][^`|\n]*)", page.read_text(), re.M)
    ]
    commands = [shlex.split(line, comments=True) for line in shown if line.split()[0] in app.commands]
    assert len(commands) > 20
    for name, *words in commands:
        flags = {flag for parameter in app.commands[name].params for flag in parameter.opts} | {"--help"}
        assert {word for word in words if re.match(r"--?[a-z]", word)} <= flags, (name, words)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
