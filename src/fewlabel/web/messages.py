"""What the page sends."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field, StringConstraints

Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=1000)]
Count = Annotated[int, Field(ge=1)]


class FromTab(BaseModel):
    """Every request says which tab sent it, and who sits at it."""

    tab: Name
    by: Name | None = None


class Poll(FromTab):
    active: bool = False


class AboutRow(FromTab):
    row: Annotated[int, Field(ge=0, lt=2**63)]


class Answer(AboutRow):
    label: str | None  #: None skips.
    correct: bool = False  #: The person saw the row's present answer, and means to replace it.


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


class Limits(FromTab):
    max_error: float | None
    budget: int | None


class Export(FromTab):
    format: Literal["csv", "xlsx", "parquet", "jsonl", "html"]
