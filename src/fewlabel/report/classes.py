"""The report's table: each class's rows by source, and what the audit saw of it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import bdtrc

from fewlabel.audit.certificate import Certificate

#: Mid tones, which stand out on light and dark pages alike. They repeat where there are more classes.
COLORS = (
    *("#3b82d6", "#e8812b", "#2ba56f", "#d9536a", "#9569d8", "#c4a319"),
    *("#1fa9bd", "#de72bf", "#a1704c", "#84b034", "#5f6fb0", "#c4452a"),
)


@dataclass(frozen=True)
class ClassLine:
    """One class in the report."""

    code: int  #: Its position among the job's classes.
    rank: int  #: Its position by estimated share.
    name: str
    color: str
    rows: dict[str, int]  #: Its rows, by source.
    audited: int
    errors: int
    called_out: bool

    @property
    def total(self) -> int:
        """The rows that have this label."""
        return sum(self.rows.values())


def worse_than_bound(audited: np.ndarray, errors: np.ndarray, max_error: float, alpha: float) -> np.ndarray:
    """Say which classes have more audit errors than an error rate of `max_error` explains.

    Each audited class gets a one-sided binomial test at level `alpha` / (audited classes). Among 77 classes some
    show 1 error in 2 by luck alone, and this keeps the chance of blaming any sound class near `alpha` or below.
    """
    chance = bdtrc(errors - 1, audited, max_error)  # Of at least that many errors.
    return chance <= alpha / max(int(np.count_nonzero(audited)), 1)


def class_lines(
    classes: list[Any],
    codes: np.ndarray,
    by_source: dict[str, np.ndarray],
    audit: dict[Any, tuple[int, int]],
    certificate: Certificate | None,
    by_share: list[Any],
) -> list[ClassLine]:
    """Return a line for each class: those called out first, then the largest.

    `codes` holds each row's position in `classes`, and `by_source` a mask of rows for each source that has labels.
    Classes of one size come as in `by_share`.
    """
    counts = {source: np.bincount(codes[mask], minlength=len(classes)) for source, mask in by_source.items()}
    audited, errors = np.array([audit.get(name, (0, 0)) for name in classes], dtype=int).reshape(-1, 2).T
    called_out = np.zeros(len(classes), dtype=bool)
    if certificate is not None and certificate.goal == "most" and certificate.max_error:
        called_out = worse_than_bound(audited, errors, certificate.max_error, 1 - certificate.confidence_level)
    rank = {name: place for place, name in enumerate(by_share)}
    ranks = np.array([rank[name] for name in classes], dtype=int)
    order = np.lexsort((ranks, -np.sum(list(counts.values()), axis=0), ~called_out))
    return [
        ClassLine(
            code=int(code),
            rank=int(ranks[code]),
            name=str(classes[code]),
            color=COLORS[code % len(COLORS)],
            rows={source: int(count[code]) for source, count in counts.items()},
            audited=int(audited[code]),
            errors=int(errors[code]),
            called_out=bool(called_out[code]),
        )
        for code in order
    ]
