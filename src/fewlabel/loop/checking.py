"""The random rows that a job is asking about now, whether for one claim, for several, or for its estimates."""

from dataclasses import dataclass

import numpy as np

from fewlabel.audit.audit import Audit


@dataclass(frozen=True)
class Checking:
    """What is under way while a job's stage is "auditing". No guess for its rows may be shown."""

    audits: list[Audit]  #: Those that have more to ask.
    stopped: list[Audit]  #: Those of the same round that have not. Answers still count for them.
    survey_rows: np.ndarray  #: The rows that the estimates still need, in order.
    due: list[int]  #: The answered rows that are to be asked again.
    room: int  #: The answers that it may still take.
    seed: list[int]

    def questions(self, count: int) -> np.ndarray:
        """Return its next rows. Those of several claims are mixed, so that a row's turn does not tell its label."""
        if not self.audits:
            return self.survey_rows[:count]
        queues = [audit.questions(count) for audit in self.audits]
        if len(queues) == 1:
            return queues[0]
        # Each claim's rows come at random times, at a pace that lets all claims end together.
        rng, paces = np.random.default_rng(self.seed), [audit.fewest_answers() for audit in self.audits]
        times = [
            rng.exponential(1 / pace, count)[: len(rows)].cumsum() for rows, pace in zip(queues, paces, strict=True)
        ]
        return np.concatenate(queues)[np.argsort(np.concatenate(times))[:count]]

    def unread_rows(self) -> np.ndarray:
        """Return all rows that it may yet ask about, or whose answers could set a stopped audit going again."""
        return np.concatenate([self.survey_rows, *(audit.unread_rows() for audit in self.audits + self.stopped)])

    def holds(self, row: int) -> bool:
        """Say whether an answer to this row could count for it."""
        return row in self.survey_rows or any(audit.holds(row) for audit in self.audits)

    def waiting_for(self) -> int:
        """Return a row that it needs before later answers count."""
        return int([*(self.audits[0].questions(1) if self.audits else self.survey_rows[:1]), *self.due][0])

    def likely_answers(self) -> int:
        """Return a low forecast of the answers to come. An audit that has gone on for long tends to run on."""
        ahead = (max(audit.likely_reads() - len(audit.random_rows()), audit.fewest_answers()) for audit in self.audits)
        return len(self.survey_rows) + len(self.due) + sum(ahead)
