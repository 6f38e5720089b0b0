"""The flags that many commands share, declared once."""

import csv
import functools
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import click

from fewlabel.methods.registry import METHOD_NAMES

Given = dict[str, Any]  #: The fields of `Options` that the user gave.
Command = Callable[..., None]
PATH = click.Path(path_type=Path, readable=False)

data_argument = click.argument("data", type=PATH)
job_option = click.option(
    "--job", "folder", type=PATH, metavar="DIR", help="The job's folder. [default: DATA.fewlabel]"
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object and nothing else.")
cache_option = click.option("--cache", type=PATH, metavar="DIR", help="Keep slow work here, for the next run.")
port_option = click.option("--port", type=click.IntRange(0, 65535), metavar="N", help="The page's port.")
no_browser_option = click.option("--no-browser", is_flag=True, help="Print the page's address, and open no browser.")

_YES = "fewlabel.yes"
_KINDS = ("number", "category", "date", "text", "image", "ignore")
_GOALS = ("most", "all", "each", "measure")


def _names(values: Iterable[str]) -> list[str]:
    """Split each value at its commas, as a line of CSV."""
    cells = csv.reader([value.replace("\n", ",").replace("\r", "") for value in values], skipinitialspace=True)
    return list(dict.fromkeys(cell.strip() for line in cells for cell in line if cell.strip()))


def _kinds(values: Iterable[str]) -> dict[str, str]:
    kinds = {}
    for name, _, kind in (value.rpartition("=") for value in values):
        if not name or kind not in _KINDS:
            raise ValueError(f"write COLUMN=KIND, where KIND is one of {', '.join(_KINDS)}")
        kinds[name] = kind
    return kinds


def _descriptions(values: Iterable[str]) -> dict[str, str]:
    pairs = [(name.strip(), text.strip()) for name, _, text in (value.partition("=") for value in values)]
    if not all(name and text for name, text in pairs):
        raise ValueError("write CLASS=DESCRIPTION")
    return dict(pairs)


def _share(text: str) -> float:
    try:
        share = float(text.removesuffix("%").replace(",", ".")) / (100 if text.endswith("%") else 1)
    except ValueError:
        share = 0
    if not 0 < share < 1:
        raise ValueError(f"{text!r} is not a share between 0 and 1; write 0.05 or 5%, 0.95 or 95%")
    return round(share, 12)


def _share_or_zero(text: str) -> float:
    try:
        return _share(text) if text.strip("0.,%") else 0.0
    except ValueError as error:  # Some versions of click would show only the value.
        raise click.BadParameter(f"{error}.") from None


def _count(text: str) -> int:
    if not text.isdecimal():
        raise ValueError(f"{text!r} is not a whole number from 0 up")
    return int(text)


def _one_of(choices: tuple[str, ...]) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if text not in choices:
            raise ValueError(f"{text!r} is not one of {', '.join(choices)}")
        return text

    return parse


def _column(text: str) -> str:
    if not text.strip():
        raise ValueError("a column needs a name")
    return text.strip()


def _key(text: str) -> str | bool:
    return False if text.lower() == "none" else _column(text)


def _columns(values: Iterable[str]) -> list[str]:
    return list(map(_column, values))


def _or_none(parse: Callable[[str], Any]) -> Callable[[str], Any]:
    return lambda text: None if text.lower() == "none" else parse(text)


#: Each flag's field of `Options`, the name of its value, what reads that, and its help.
_FLAGS: dict[str, tuple[str, str, Callable[[Any], Any], str]] = {
    "--label-column": ("label_column", "COLUMN", _column, "Its filled cells are answers. [default: label]"),
    "--key": ("key", "COLUMN", _key, "Names each row, so that an edited one is known; or none. [default: the id]"),
    "--classes": ("classes", "A,B,C", _names, "All the classes. Any other label is refused as a typo."),
    "--describe": ("descriptions", "CLASS=TEXT", _descriptions, "A class in words, as a start for text. Repeatable."),
    "--unlabeled": ("unlabeled", "MARK", str, "What stands for no answer in the label column, such as NA."),
    "--prior-column": ("prior_column", "COLUMN", _columns, "Another model's guesses, as a start. Repeatable."),
    "--prior-score": ("prior_score", "COLUMN", _columns, "The scores of those guesses, in their order. Repeatable."),
    "--learn": ("learn", "", bool, "After `audit`: learn from the other columns, and mend the labels."),
    "--method": ("method", "NAME", _one_of(METHOD_NAMES), f"{', '.join(METHOD_NAMES)}. [default: graph]"),
    "--goal": ("goal", "GOAL", _one_of(_GOALS), "most, all (the whole file), each (class) or measure. [default: most]"),
    "--find": ("find", "CLASS", str.strip, "Find nearly all rows of this class, in place of a --goal."),
    "--min-recall": ("min_recall", "SHARE", _share, "How much of that class to find. [default: 0.95]"),
    "--max-error": ("max_error", "SHARE", _or_none(_share), "The error to certify, or none. [default: 0.05]"),
    "--confidence-level": ("confidence_level", "SHARE", _share, "How sure the certificate is. [default: 0.95]"),
    "--budget": ("budget", "N", _or_none(_count), "The most rows to ask about. [default: none]"),
    "--second-look/--no-second-look": ("second_look", "", bool, "Ask doubtful answers again. [default: on]"),
    "--seed": ("seed", "N", _count, "The same seed and answers give the same job. [default: 0]"),
    "--ignore": ("ignore", "A,B,C", _names, "Columns to show but not learn from."),
    "--kind": ("kinds", "COLUMN=KIND", _kinds, f"Take a column as {', '.join(_KINDS[:-1])}. Repeatable."),
    "--text-model": ("text_model", "NAME", str, "multilingual, tfidf, a model's name or a folder."),
    "--image-model": ("image_model", "NAME", str, "A model's name or a folder."),
    "--embeddings": ("embeddings", "FILE", str, "A .npy file of your own vectors, for the text or images."),
    "--scheduler": ("scheduler", "ADDRESS", str, "Embed and predict on this Dask cluster. Not stored."),
    "--delimiter": ("delimiter", "MARK", str, "Between the cells of DATA: one character, tab, or none."),
    "--encoding": ("encoding", "NAME", str, "Of DATA, such as utf-8 or cp1252."),
    "--sheet": ("sheet", "NAME", str, "The sheet of a workbook."),
    "--header-row": ("header_row", "N", _count, "The row of column names, from 1; 0 if there is none."),
    "--decimal": ("decimal", "MARK", str, "What starts a fraction: . or ,"),
    "--date-order": ("date_order", "ORDER", str, "dmy or mdy, for dates like 01/02/2024."),
    "--last-row": ("last_row", "N", _count, "The table's last row, where notes or another table follow."),
    "--json-key": ("json_key", "KEY", str, "The key of a JSON file that holds the rows."),
    "--verbatim": ("verbatim", "", bool, "Keep extra header rows, footnotes, nested objects and lists as they are."),
}
_REPEATABLE = ("--classes", "--describe", "--ignore", "--kind", "--prior-column", "--prior-score")
#: The flags that mean nothing without a model, and without an audit.
MODEL_FLAGS = (
    "--describe",
    "--prior-column",
    "--prior-score",
    "--method",
    "--text-model",
    "--image-model",
    "--embeddings",
    "--scheduler",
)
AUDIT_FLAGS = (
    "--second-look/--no-second-look",
    "--learn",
    "--goal",
    "--find",
    "--min-recall",
    "--max-error",
    "--confidence-level",
    "--budget",
)


slips_option = click.option(
    "--slips", type=_share_or_zero, default="0", metavar="SHARE", help="The answers that the person gets wrong, as 4%."
)


def output_option(text: str, default: str | None = None) -> Callable[[Command], Command]:
    """Return the option ``-o``, which is required where it has no default."""
    how: dict[str, Any] = {"required": True} if default is None else {"default": default, "show_default": True}
    return click.option("-o", "--output", type=PATH, metavar="FILE", help=text, **how)


table_option = output_option("A .csv, .tsv, .xlsx, .parquet or .jsonl file.")


def flag_of(name: str) -> str:
    """Return the flag that sets a field of `Options`."""
    return next((flag for flag, (field, *_) in _FLAGS.items() if field == name), f"--{name}")


def output_was_named() -> bool:
    """Say whether the user gave ``-o`` to the running command."""
    return click.get_current_context().get_parameter_source("output") != click.core.ParameterSource.DEFAULT


def said_yes() -> bool:
    """Say whether the user gave ``--yes`` to the running command."""
    return click.get_current_context().meta.get(_YES, False)


def job_flags(*left_out: str) -> Callable[[Command], Command]:
    """Add the job's flags to a command, which gets those that the user gave as its parameter `given`."""
    flags = {flag: details for flag, details in _FLAGS.items() if flag not in left_out}

    def add(command: Command) -> Command:
        @functools.wraps(command)
        def with_flags(**values: Any) -> None:
            given = {}
            for flag, (name, _, parse, _) in flags.items():
                if (value := values.pop(name)) not in (None, ()):
                    try:
                        given[name] = parse(value)
                    except ValueError as error:
                        raise click.BadParameter(f"{error}.", param_hint=flag) from None
            click.get_current_context().meta[_YES] = values.pop("yes")
            with _cluster(given.pop("scheduler", None)):
                command(given=given, **values)

        click.option("--yes", is_flag=True, help="Go ahead with a change that costs the certificate, or is in doubt.")(
            with_flags
        )
        for flag, (name, metavar, _, text) in reversed(flags.items()):
            how: dict[str, Any] = {"metavar": metavar} if metavar else {"is_flag": True, "default": None}
            click.option(flag, name, multiple=flag in _REPEATABLE, help=text, **how)(with_flags)
        return with_flags

    return add


def _cluster(address: str | None) -> AbstractContextManager[object]:
    if address is None:
        return nullcontext()
    from fewlabel.features.parallel import connected

    return connected(address)
