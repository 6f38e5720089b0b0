"""What the page sends, and what it gets back."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, StringConstraints

from fewlabel.loop.journal import IfCostly

Reply = dict[str, Any]
Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=1000)]
Count = Annotated[int, Field(ge=1)]
Row = Annotated[int, Field(ge=0, lt=2**63)]


class FromTab(BaseModel):
    """Every request says which tab sent it, and who sits at it."""

    tab: Name
    by: Name | None = None
    browser: str = ""  #: The same for all tabs of one browser.


class Confirmable(FromTab):
    """A request that may cost the certificate, and is refused with that cost until the person has agreed."""

    confirmed: bool = False

    @property
    def if_costly(self) -> IfCostly:
        return "confirmed" if self.confirmed else "refuse"


class Poll(FromTab):
    row: Row | None = None  #: The question on the screen.


class AboutRow(FromTab):
    row: Row


class ShownRow(AboutRow):
    seen: Annotated[int, Field(ge=0)]  #: What came with the row when it was shown: the length of the log then.


class Undo(ShownRow, Confirmable):
    pass


class Answer(ShownRow, Confirmable):
    label: str | None  #: None skips.


class History(FromTab):
    count: Count


class Search(FromTab):
    query: Name
    count: Count = 30


class Examples(FromTab):
    classes: list[str]
    count: Count


class NewClass(FromTab):
    name: Name
    split_from: str | None = None


class OldClass(FromTab):
    name: str


class Description(OldClass):
    text: str


class Rename(FromTab):
    old: str
    new: Name
    merge: bool = False  #: The person has agreed to merge two classes, which cannot be undone.


class Limits(Confirmable):
    """Only the fields that are sent change."""

    goal: str | None = None
    find: str | None = None
    min_recall: float | None = None
    max_error: float | None = None
    budget: int | None = None


class Start(Limits):
    classes: list[Name] = []  #: For a job that has none yet.
    kinds: dict[str, str] = {}  #: By column, where the person has changed it.


class NextStep(Confirmable):
    text: str  #: As the page showed it, so that no other step is taken if the job has moved on.


class Export(FromTab):
    format: Literal["csv", "xlsx", "parquet", "jsonl", "html"]
