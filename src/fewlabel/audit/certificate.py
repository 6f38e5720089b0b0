"""The claim that an audit supports."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Certificate:
    """A bound on the wrong labels among the certified rows.

    It covers these rows as a whole: not each class, and not rows that come later.

    Attributes
    ----------
    n_rows : int
        The rows certified.
    max_error : float
        The largest share of them that can be wrong.
    confidence_level : float
        The chance, over the whole job, that no certificate is ever false.
    n_audited : int
        The random rows that the claim rests on.
    n_errors : int
        How many of those were wrong or skipped.
    """

    n_rows: int
    max_error: float
    confidence_level: float
    n_audited: int
    n_errors: int

    def __str__(self) -> str:
        rows = "1 row was" if self.n_rows == 1 else f"{self.n_rows:,} rows were"
        return (
            f"{rows} labeled by machine. With {percent(self.confidence_level)} confidence, "
            f"at most {percent(self.max_error)} of them are wrong."
        )


def percent(share: float) -> str:
    """Write a share as a percentage, without rounding a claim in anyone's favor."""
    return f"{100 * share:.10g}%"
