"""Two people who do everything in any order to a job with second looks, against a plain record of what they said."""

from collections import Counter, defaultdict
from contextlib import suppress

import numpy as np
import pytest

from fewlabel import FewlabelError, Labeler
from fewlabel.loop.answers import Action, Answer
from fewlabel.loop.events import Answered, MemoryLog, SecondLook
from fewlabel.loop.status import status_of
from fewlabel.loop.twins import Twins

PEOPLE = ("ann", "bo")
LEVELS = [{}, {"goal": "all"}, {"goal": "each"}, {"find": "a", "min_recall": 0.7}, {"goal": "measure", "budget": 120}]
FIRST_ROWS, MOST_ROWS = 500, 700


class Office:
    """A job, and the people at it. Each method with a weight in `STEPS` is one thing that can happen."""

    def __init__(self, seed):
        self.rng, self.log, self.has_twins = np.random.default_rng(seed), MemoryLog(), seed % 3 == 2
        self.cells = self.rng.integers(2 * MOST_ROWS, size=MOST_ROWS) if self.has_twins else np.arange(MOST_ROWS)
        self.truth = self.cells % 4
        self.given = np.array(list("abcd"))[(self.truth + (self.cells % 53 == 0)) % 4]
        self.names = list("abcd")  # What each true class is called now.
        self.held = {by: [] for by in PEOPLE}
        self.said = defaultdict(set)  # By the row's cells, the classes that anyone has given it.
        self.removed, self.n_rows = set(), FIRST_ROWS
        self.open({"max_error": 0.15} | LEVELS[seed % len(LEVELS)])

    def open(self, limits):
        rows = slice(self.n_rows)
        self.labeler = Labeler.from_predictions(self.given[rows], second_look=True, log=self.log, **limits)
        self.labeler.twins = Twins(lambda: self.cells[rows])

    def some(self, values, count=1):
        return [int(row) for row in self.rng.permutation(sorted(values))[:count]]

    def rows_that_matter(self):
        held = [row for rows in self.held.values() for row in rows]
        return {*self.some(held), *self.some(self.labeler.answers), *self.some(range(self.n_rows))}

    def tell(self, rows, by, slips=0.1):
        classes = [(self.truth[row] + (self.rng.random() < slips) * self.rng.integers(1, 4)) % 4 for row in rows]
        labels = [None if self.rng.random() < slips / 5 else self.names[one] for one in classes]
        before = self.labeler.answers
        self.labeler.tell(rows, labels, by, if_costly="confirmed")
        for row, one, label in zip(rows, classes, labels, strict=True):
            self.said[self.cells[row]] |= set() if label is None else {one}
            assert label is None or row in self.removed or self.labeler.answers[row] is not None
        after = self.labeler.answers
        assert self.has_twins or all(after[row] == label for row, label in before.items() if row not in rows)

    def ask(self, by):
        self.held[by] = self.labeler.ask(int(self.rng.integers(1, 15)), by=by).tolist()
        assert len(set(self.held[by])) == len(self.held[by])
        assert not self.removed.intersection(self.held[by])
        assert self.labeler.status().open_questions or self.labeler.done

    def answer(self, by):
        rows = self.some(self.held[by], self.rng.integers(1, 20))
        self.held[by] = [row for row in self.held[by] if row not in rows]
        self.tell(rows, by)

    def work(self, by):
        self.ask(by)
        self.answer(by)

    def volunteer(self, by):
        self.tell(self.some(self.rows_that_matter()), by, slips=0.3)

    def undo(self, by):
        replies = [event for event in self.labeler.events if isinstance(event, Answered | SecondLook)]
        looks = [event for event in replies[-20:] if isinstance(event, SecondLook)]
        with self.labeler.reading() as state:
            if looks and state.history.replies[looks[-1].row][-1].event is looks[-1]:
                undo = Answer(looks[-1].row, Action.RETRACT_LOOK, state.seen, looks[-1].channel, by, blind=False)
                self.labeler.submit([undo], "confirmed")
            elif replies:
                self.labeler.retract(self.some([replies[-1].row, *self.removed]), by, if_costly="confirmed")

    def release(self, by):
        self.labeler.release(self.held[by], ask_again=self.rng.random() < 0.5)

    def change_rows(self, by):
        rows, restored = self.some(self.rows_that_matter() - self.removed, 2), self.some(self.removed)
        edited = [] if self.has_twins else rows[1:]
        self.labeler.change_rows(edited, rows[:1], restored)
        self.removed = self.removed.difference(restored).union(rows[:1])

    def add_rows(self, by):
        status, self.n_rows = self.labeler.status(), min(self.n_rows + int(self.rng.choice([3, 200])), MOST_ROWS)
        limits = {name: getattr(status, name) for name in ("max_error", "budget", "find", "min_recall", "goal")}
        self.open(limits)

    def change_classes(self, by):
        """Rename or merge a class, or give a new class a name that another has had."""
        old, new = str(self.rng.choice(self.names)), str(self.rng.choice([*self.names, "w", "x", "y", "z"]))
        if new in self.labeler.classes and new not in self.names:
            with suppress(FewlabelError):
                self.labeler.remove_class(new)
        elif new not in self.names and self.rng.random() < 0.5:
            self.labeler.add_class(new)
        elif len(set(self.names)) > 2:
            self.labeler.rename_class(old, new)
            self.names = [new if name == old else name for name in self.names]

    def change_limits(self, by):
        with self.labeler.reading() as state:
            budget = state.spent + int(self.rng.integers(60))
        changes = [{"budget": budget}, {"budget": None}, {"max_error": 0.2}, {"goal": "all"}, {"goal": "most"}]
        self.labeler.configure(if_costly="confirmed", **self.rng.choice(changes))

    def check(self):
        status, result, answers = self.labeler.status(), self.labeler.result(blind=False), self.labeler.answers
        assert status.rows == self.n_rows - len(self.removed) == sum(batch.rows for batch in status.batches)
        assert min(status.guesses, status.unlabeled) >= 0
        sources = Counter(result.source)
        assert (sources["person"], sources["certified"]) == (status.answers, status.certified)
        assert not self.removed & answers.keys()
        for row, label in answers.items():
            assert label is None or label in {self.names[one] for one in self.said[self.cells[row]]}
        with self.labeler.reading() as state:
            for row in state.history.contested.keys() & state.answers.keys():
                votes = Counter(map(state.label_in, state.history.votes(row)))
                assert votes[answers[row]] == max(votes.values())

    def finish(self):
        """Answer what is left without a slip: that must end, within the budget, and with the job done."""
        self.labeler.release(ask_again=False)
        asked = Counter()
        while len(rows := self.labeler.ask(25, by="cy")):
            asked.update(rows.tolist())
            assert max(asked.values()) <= 4
            self.tell(rows.tolist(), "cy", slips=0)
            with self.labeler.reading() as state:
                assert state.budget is None or state.spent <= state.budget
        assert self.labeler.status().done


STEPS = {Office.work: 30, Office.ask: 6, Office.answer: 8, Office.volunteer: 5, Office.undo: 6, Office.release: 2}
STEPS |= {Office.change_rows: 6, Office.add_rows: 1, Office.change_classes: 1.5, Office.change_limits: 1}


@pytest.mark.parametrize("seed", [*range(12), 23, 56])  # In the last two, copies use up the rows of a batch.
def test_any_interleaving_keeps_the_answers_adds_up_and_ends(seed):
    office, weights = Office(seed), np.array(list(STEPS.values()))
    for step in office.rng.choice(list(STEPS), 60, p=weights / weights.sum()):
        step(office, str(office.rng.choice(PEOPLE)))
        office.check()
    office.finish()
    office.check()
    assert repr(status_of(office.labeler.events)) == repr(office.labeler.status())
