"""The estimates by class, in the one order that the command line, the page and the report share."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fewlabel.audit.estimates import Estimates


def largest_first(estimates: Estimates) -> list[Any]:
    """Return the classes by their share of all rows."""
    return sorted(estimates.shares, key=lambda name: -estimates.shares[name].value)


def figures_of(estimates: Estimates, name: Any) -> list[str]:
    """Return a class's share, precision and recall in words."""
    return [str(figures[name]) for figures in (estimates.shares, estimates.precision, estimates.recall)]
