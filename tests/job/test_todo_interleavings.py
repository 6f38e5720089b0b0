"""Two people fill in to-do files bit by bit, and hand them in late, twice and under other names."""

import csv
import random
import shutil
from collections import Counter

import pytest

from fewlabel import Job, read_table
from fewlabel.job.exports import answers_in_file
from fewlabel.job.todo import ask_in_file
from fewlabel.loop.events import Answered, Released, SecondAnswer, SecondLook

KINDS = ["ham", "spam", "eggs"]


class Person:
    """Someone who never changes a label that they have typed."""

    def __init__(self, job, name, chance):
        self.job, self.path, self.chance = job, job.path.with_name(f"{name}.csv"), chance
        self.lines, self.copies, self.unsent = [], [], []
        self.handed_in = []  # The row and label of each line, once.

    def ask(self):
        self.hand_in()
        rows = ask_in_file(self.job, self.path, self.chance.choice([5, 12, 40]))
        self.lines = list(csv.DictReader(self.path.read_text().splitlines())) if rows else []

    def fill(self):
        empty = [line for line in self.lines if not line["label"]]
        for line in empty[: self.chance.choice([4, 10, 40])]:
            line["label"] = KINDS[(int(line["row"]) + (self.chance.random() < 0.15)) % 3]
            self.unsent.append((int(line["row"]), line["label"]))
        if self.lines:
            with self.path.open("w", newline="") as file:
                writer = csv.DictWriter(file, self.lines[0])
                writer.writeheader()
                writer.writerows(self.lines)

    def hand_in(self):
        if self.unsent:
            self.copies.append(shutil.copy(self.path, self.path.with_stem(f"{self.path.stem} ({len(self.copies)})")))
            self.take(self.chance.choice([self.path, self.copies[-1]]))
            self.handed_in += self.unsent
            self.unsent = []

    def hand_in_an_old_file(self):
        if self.copies:
            self.take(self.chance.choice(self.copies))

    def take(self, path):
        self.job.take_file(answers_in_file(self.job, read_table(path)), "confirmed")


@pytest.mark.parametrize("seed", range(4))
def test_each_line_counts_once_as_an_answer_or_a_second_look(tmp_path, seed):
    chance, data = random.Random(seed), tmp_path / "data.csv"
    data.write_text("size,guess\n" + "".join(f"{row * row},{KINDS[row % 3]}\n" for row in range(2000)))
    job = Job.open(data, predictions="guess", max_error=0.3 if seed % 2 else 0.1)
    people = [Person(job, name, chance) for name in ("ann", "ben")]
    for _ in range(80):
        person = chance.choice(people)
        chance.choice([person.ask, person.fill, person.fill, person.hand_in, person.hand_in_an_old_file])()

    events = job.labeler.events
    replies = [event for event in events if isinstance(event, Answered | SecondAnswer | SecondLook)]
    logged = Counter((event.row, event.label) for event in replies)
    typed = Counter(line for person in people for line in person.handed_in)
    assert set(logged) == set(typed)
    # A row that was taken back may be in two files at once. Their answers count as one where they agree.
    taken_back = {row for event in events if isinstance(event, Released) and event.ask_again for row in event.rows}
    assert all(
        logged[line] == count or (line[0] in taken_back and logged[line] < count) for line, count in typed.items()
    )
    answered = [event.row for event in events if isinstance(event, Answered)]
    assert len(answered) == len(set(answered))
    assert sum(isinstance(event, SecondLook) for event in events) >= 3
