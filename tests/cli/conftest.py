import csv
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from fewlabel.cli.app import run
from fewlabel.job.store import Store

KINDS = ["ham", "spam", "eggs"]


@dataclass
class Outcome:
    status: int
    out: str
    err: str


class User:
    """Someone at a terminal in an empty folder, who has a table of three well separated classes."""

    def __init__(self, capsys):
        self.capsys = capsys

    def run(self, *arguments):
        self.capsys.readouterr()
        return Outcome(run([str(argument) for argument in arguments]), *self.capsys.readouterr())

    def __call__(self, *arguments):
        outcome = self.run(*arguments)
        assert outcome.status == 0, outcome.err
        return outcome.out

    def refused(self, *arguments):
        """Return the one line that a command fails with."""
        outcome = self.run(*arguments)
        assert outcome.status != 0, outcome.out
        [line] = outcome.err.splitlines()
        return line

    def status(self, data="data.csv"):
        return json.loads(self("status", data, "--json"))

    @staticmethod
    def events(data="data.csv"):
        return Store.find(Path(f"{data}.fewlabel")).read(0)

    @staticmethod
    def rows(n=60, start=0):
        noise = np.random.default_rng(start).normal(size=(n, 2))
        return [
            {"id": f"{row:04}", "x": f"{8 * (row % 3) + x:.3f}", "y": f"{8 * (row % 3 == 1) + y:.3f}"}
            for row, (x, y) in enumerate(noise, start)
        ]

    @staticmethod
    def truth(row):
        return KINDS[int(row["id"]) % 3]

    @staticmethod
    def read(path, **dialect):
        with Path(path).open(newline="", encoding="utf-8-sig") as file:
            return list(csv.DictReader(file, **dialect))

    @staticmethod
    def write(path, rows, encoding="utf-8", **dialect):
        with Path(path).open("w", newline="", encoding=encoding) as file:
            writer = csv.DictWriter(file, list(dict.fromkeys(name for row in rows for name in row)), **dialect)
            writer.writeheader()
            writer.writerows(rows)

    def asked(self, *flags, n=6):
        """Ask about data.csv, and return the to-do file's rows with the true labels filled in."""
        self("ask", "data.csv", "-n", n, *flags)
        return [row | {"label": self.truth(row)} for row in self.read("todo.csv")]

    def answer(self, rows, path="todo.csv"):
        self.write(path, rows)
        return self("answer", "data.csv", path)

    def tell(self, labels, path="fix.csv"):
        """Answer rows by their numbers, in a file typed by hand."""
        return self.answer([{"row": row, "label": label} for row, label in labels.items()], path)

    def finish(self):
        while rows := self.asked(n=100):
            self.answer(rows)

    def exported(self, data="data.csv"):
        self("export", data, "-o", "out.csv")
        return self.read("out.csv")

    def answers(self, data="data.csv"):
        """Return the person's labels in an export, by id."""
        return {row["id"]: row["label"] for row in self.exported(data) if row["label_source"] == "person"}


@pytest.fixture
def user(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    User.write("data.csv", User.rows())
    return User(capsys)
