"""Batches of rows. Rows that join a job after an audit are certified apart, at the full confidence."""

from dataclasses import dataclass
from typing import Any

from fewlabel.audit.certificate import Certificate


@dataclass(frozen=True)
class RowBatch:
    """The rows from one number up to the next batch's, and the audits that they have had, void ones too."""

    first_row: int
    alpha_spent: float = 0.0  #: What those took of 1 − confidence_level.
    levels: tuple[Any, ...] = ()  #: The goal and its level, for each round of them.
    only_tried: bool = False  #: Whether the only round so far was a quick try.

    def audited(self, level: Any, alpha: float, quick: bool) -> RowBatch:
        """Return the batch after one more round of audits."""
        return RowBatch(self.first_row, self.alpha_spent + alpha, (*self.levels, level), quick and not self.levels)


@dataclass(frozen=True)
class BatchStatus:
    """Where one batch of a job's rows stands.

    Attributes
    ----------
    number : int
        From 1, in the order in which the batches joined.
    rows : int
        Its rows that are still in the data.
    unanswered : int
        Those of them that nobody has answered or skipped.
    certificate : Certificate or None
    """

    number: int
    rows: int
    unanswered: int
    certificate: Certificate | None

    def __str__(self) -> str:
        without = "No certificate." if self.unanswered else "Every row has been asked about."
        return (
            f"Batch {self.number}, {self.rows:,} {'row' if self.rows == 1 else 'rows'}: {self.certificate or without}"
        )

    def summary(self) -> dict[str, Any]:
        """Return it as JSON values."""
        return vars(self) | {"certificate": self.certificate and self.certificate.summary()}
