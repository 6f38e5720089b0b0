"""Several people use the page, to-do files and Python on one job at once, with kills, stale files and undos.

The seed fixes what each person does. The order in which their steps meet is the machine's, and must not matter.
"""

import csv
import random
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from fewlabel import Job, read_table
from fewlabel.job.exports import answers_in_file
from fewlabel.job.todo import ask_in_file
from fewlabel.loop.events import Answered, Asked, Retracted, SecondAnswer, SecondLook
from fewlabel.loop.state import State
from tests.web.jobs import SPECIES, table_job
from tests.web.people import Client
from tests.web.test_pitfalls import start_command

BUDGET = 90


class Crowd:
    """The people's own notes, against which the log is checked."""

    def __init__(self, job, truth, stack):
        self.job, self.truth, self.stack, self.lock = job, truth, stack, threading.Lock()
        self.holder = {}  # Who is looking at each row.
        self.confirmed = []  # (row, label) of each answer that the job said it had.
        self.meant = set()  # (person, row, the label seen, the label given) of each change made on purpose.
        self.late = set()  # Rows that were answered after they had been taken away.
        self.audited = False
        self.servers = [start_command(stack, job, 0) for _ in range(2)]
        self.deadline = time.monotonic() + 120

    def goes_on(self):
        assert time.monotonic() < self.deadline, self.job.labeler.status()
        with self.lock:
            status = self.job.labeler.status()
            self.audited |= status.stage == "auditing"
            if not self.audited and status.answers >= BUDGET // 4:  # Whether the planner would is up to the order.
                self.job.labeler.certify_now()
                self.audited = True
        return not status.done

    def label(self, chance, row):
        return self.truth[row] if chance.random() < 0.9 else chance.choice([*SPECIES, None])

    def got(self, person, rows):
        with self.lock:
            for row in rows:
                # A late answer ends the question of whoever has its row, which may then be due for a second look.
                assert self.holder.setdefault(row, person) == person or row in self.late, f"Row {row} is out twice."

    def put_down(self, person):
        with self.lock:
            self.holder = {row: holder for row, holder in self.holder.items() if holder != person}

    def at_the_page(self, person, chance, number):
        with httpx.Client(trust_env=False, timeout=60) as http:
            tab, answered = Client(http, self.servers[number][1], person), 0
            while self.goes_on():
                if not (question := tab.call("next", by=person)["question"]):
                    continue
                row, seen, label = question["row"], question["seen"], self.label(chance, question["row"])
                self.got(person, [row])
                time.sleep(chance.random() / 20)
                self.put_down(person)
                if (answered := answered + 1) == 4:  # The server dies, and the row comes back by hand.
                    self.servers[number][0].kill()
                    self.job.labeler.release([row])
                    self.servers[number] = start_command(self.stack, self.job, 0)
                    tab = Client(http, self.servers[number][1], person + " again")
                    self.late.add(row)
                for _ in range(1 + (chance.random() < 0.2)):  # The reply may get lost.
                    reply = tab.send("answer", row=row, seen=seen, label=label, by=person, confirmed=True)
                assert reply.status_code == 200, reply.text
                self.confirmed.append((row, label))
                if chance.random() < 0.2:
                    self.meant.add((person, row, label, None))
                    tab.call("undo", row=row, seen=seen, by=person, confirmed=True)
            tab.call("leave")

    def with_files(self, person, chance):
        path, old = self.job.path.with_name(f"{person}.csv"), []
        while self.goes_on():
            rows = ask_in_file(Job.open(self.job.path), path, 4, others=True)
            self.got(person, rows)
            time.sleep(chance.random() / 5)
            self.put_down(person)
            if not rows:
                continue
            if chance.random() < 0.3:  # The file stays away too long.
                self.job.labeler.release(rows)
                self.late.update(rows)
                time.sleep(0.3)
            labels = {row: self.label(chance, row) for row in rows}
            lines = [
                line | {"label": labels[int(line["row"])]} for line in csv.DictReader(path.read_text().splitlines())
            ]
            with path.open("w", newline="") as file:
                writer = csv.DictWriter(file, lines[0])
                writer.writeheader()
                writer.writerows(line | {"skip": "x" * (line["label"] is None)} for line in lines)
            old.append(shutil.copy(path, path.with_stem(f"{person} {len(old)}")))
            for file in [path, chance.choice(old)]:
                job = Job.open(self.job.path)
                job.take_file(answers_in_file(job, read_table(file)), "confirmed")
            self.confirmed += labels.items()

    def in_python(self, person, chance):
        while self.goes_on():
            labeler = Job.open(self.job.path).labeler
            rows = labeler.ask(2, by=person).tolist()
            self.got(person, rows)
            time.sleep(chance.random() / 5)
            self.put_down(person)
            labels = [self.label(chance, row) for row in rows]
            labeler.tell(rows, labels, by=person)
            self.confirmed += zip(rows, labels, strict=True)
            if (answers := list(labeler.answers.items())[-5:]) and chance.random() < 0.3:
                (row, seen), label = chance.choice(answers), chance.choice(SPECIES)
                self.meant.add((person, row, seen, label))
                self.late.add(row)  # It may be undone meanwhile.
                time.sleep(chance.random() / 10)
                labeler.tell(row, label, by=person)


@pytest.mark.parametrize("seed", [0, 1])
def test_no_answer_is_lost_or_overwritten_unseen_no_row_is_out_twice_and_the_budget_holds(tmp_path, stack, seed):
    job, truth = table_job(tmp_path, n_rows=600, budget=BUDGET, seed=seed)
    job.labeler.release(job.labeler.ask(1))  # A job that has begun gets no first screen.
    crowd = Crowd(job, truth, stack)
    work = [
        (crowd.at_the_page, 0),
        (crowd.at_the_page, 1),
        (crowd.with_files,),
        (crowd.with_files,),
        (crowd.in_python,),
    ]
    with ThreadPoolExecutor(len(work)) as pool:
        people = [
            pool.submit(job, f"person {number}", random.Random(f"{seed} {number}"), *details)
            for number, (job, *details) in enumerate(work)
        ]
        for person in people:
            person.result()

    state, logged = State(), set()
    for event in crowd.job.labeler.events:
        if isinstance(event, Retracted) and event.look:  # It takes back that second look, and not the row's label.
            look = [entry for entry in state.history.since(event.row, 0) if isinstance(entry.event, SecondLook)][-1]
            assert (event.by, event.row, look.label, None) in crowd.meant, event
        elif isinstance(event, Answered | Retracted) and (before := state.label_of(event.row)) is not None:
            after = getattr(event, "label", None)
            assert after == before or (event.by, event.row, before, after) in crowd.meant, event
        if isinstance(event, Answered | SecondAnswer | SecondLook):
            logged.add((event.row, event.label))
        state.apply(event)
        if isinstance(event, Asked):
            counted = {*state.answers, *state.skipped, *state.history.open_questions(1)}
            assert len(counted - crowd.late) <= BUDGET
    assert set(crowd.confirmed) <= logged
    assert len({*state.answers, *state.skipped} - crowd.late) <= BUDGET
    assert len(crowd.confirmed) > 40
    assert state.alphas
