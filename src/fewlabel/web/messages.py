"""What the page sends."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field, StringConstraints

from fewlabel.loop.journal import IfCostly

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=1000)]
Count = Annotated[int, Field(ge=1)]
Row = Annotated[int, Field(ge=0, lt=2**63)]


class FromTab(BaseModel):
    """Every request says which tab sent it, and who sits at it."""

    tab: Name
    by: Name | None = None


class Confirmable(FromTab):
    """A request that may cost the certificate, and is refused with that cost until the person has agreed."""

    confirmed: bool = False

    @property
    def if_costly(self) -> IfCostly:
        return "confirmed" if self.confirmed else "refuse"


class Poll(FromTab):
    row: Row | None = None  #: The question on the screen.
    seen: int = 0


class AboutRow(FromTab):
    row: Row


class Undo(AboutRow, Confirmable):
    seen: Annotated[int, Field(ge=0)]  #: What came with the row when it was shown: the length of the log then.


class Answer(Undo):
    label: str | None  #: None skips.


class History(FromTab):
    count: Count


class Search(FromTab):
    query: Name


class Examples(FromTab):
    classes: list[str]
    count: Count


class NewClass(FromTab):
    name: Name
    split_from: str | None = None


class Rename(FromTab):
    old: str
    new: Name
    merge: bool = False  #: The person has agreed to merge two classes, which cannot be undone.


class Limits(Confirmable):
    max_error: float | None
    budget: int | None


class Export(FromTab):
    format: Literal["csv", "xlsx", "parquet", "jsonl", "html"]
