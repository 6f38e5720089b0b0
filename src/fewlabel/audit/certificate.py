"""The sentence that an audit supports."""

from dataclasses import dataclass, field
from typing import Any

_NAMED = 10  # The most classes that a sentence lists.


@dataclass(frozen=True)
class Certificate:
    """A bound on the machine's mistakes. It does not cover rows that come later.

    Attributes
    ----------
    n_rows : int
        The rows certified: those that the machine labeled, and that the bound is about.
    max_error : float or None
        The largest share of wrong labels: among those rows as a whole for the goal "most", within each of `classes`
        for "each", and among all `n_labels` for "all". None for "find".
    confidence_level : float
        The chance, over the whole job, that no certificate is ever false.
    n_audited : int
        The random rows that the claim rests on.
    n_errors : int
        How many of those were wrong or skipped.
    goal : {"most", "all", "each", "find"}
    n_labels : int or None
        For "all", the labels of the whole file, people's included.
    classes : dict or None
        For "each", the certified rows of each class that has any.
    find, min_recall, max_missed
        For "find": the class, the share of it that has its label, and the most rows of it that have another.
    batches : int
        The batches of rows that it adds up. Each has its own claim, at the full `confidence_level`.
    """

    n_rows: int
    max_error: float | None
    confidence_level: float
    n_audited: int
    n_errors: int
    goal: str = "most"
    n_labels: int | None = None
    classes: dict[Any, int] | None = field(default=None, hash=False)
    find: Any = None
    min_recall: float | None = None
    max_missed: int | None = None
    batches: int = 1

    def __str__(self) -> str:
        rows = "1 row was" if self.n_rows == 1 else f"{self.n_rows:,} rows were"
        confidence = f"{percent(self.confidence_level)} confidence"
        # These claims cover people's labels too, which no audit has tested.
        given = " People's answers count as right." if self.goal in ("all", "find") else ""
        if self.batches == 1:
            return f"{rows} labeled by machine. With {confidence}, {self._claim()}.{given}"
        in_batches = f"{rows} labeled by machine, in {self.batches} batches."
        return f"{in_batches} For each, with {confidence}, {self._batch_claim()}.{given}"

    def summary(self) -> dict[str, Any]:
        """Return the fields that its goal has, as JSON values."""
        fields = {name: value for name, value in vars(self).items() if value is not None or name == "max_error"}
        if self.goal == "most":
            del fields["goal"]
        if self.batches == 1:
            del fields["batches"]
        return fields

    def _claim(self) -> str:
        if self.max_error is None:
            missed = "1 row is" if self.max_missed == 1 else f"{self.max_missed:,} rows are"
            share = percent(self.min_recall or 0)
            return f"at least {share} of all “{self.find}” is labeled “{self.find}”: at most {missed} missed"
        bound = f"at most {percent(self.max_error)}"
        if self.n_labels is not None:
            return f"{bound} of all {self.n_labels:,} labels are wrong"
        if self.classes is None:
            return f"{bound} of them are wrong"
        names = ", ".join(map(str, list(self.classes)[:_NAMED]))
        more = f" and {len(self.classes) - _NAMED:,} more" if len(self.classes) > _NAMED else ""
        return f"{bound} of them are wrong in each of these classes: {names}{more}"

    def _batch_claim(self) -> str:
        if self.max_error is None:
            return f"at least {percent(self.min_recall or 0)} of its “{self.find}” is labeled “{self.find}”"
        labels = {"most": "its certified labels", "all": "all its labels", "each": "its certified labels of any class"}
        return f"at most {percent(self.max_error)} of {labels[self.goal]} are wrong"


def percent(share: float) -> str:
    """Write a share as a percentage, without rounding a claim in anyone's favor."""
    return f"{100 * share:.10g}%"
