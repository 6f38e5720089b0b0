"""The commands by name, and the one line that a failure gets.

Each command imports what it needs when it runs, so that ``--help`` and ``status`` start quickly.
"""

import io
import sys
from typing import Annotated

import typer

from fewlabel.cli import labeling, output, steering, trials
from fewlabel.cli.words import complain, say
from fewlabel.errors import FewlabelError

# Plain help: Rich would take longer to import than `--help` may take in all.
app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)
for command in (
    trials.demo,
    labeling.label,
    labeling.ask,
    labeling.answer,
    steering.status,
    steering.classes,
    steering.certify,
    output.export,
    output.report,
    output.predict,
    output.fill,
    trials.simulate,
    steering.audit,
):
    app.command(short_help=(command.__doc__ or "").partition("\n")[0])(command)


@app.callback(invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]})
def start(
    context: typer.Context, version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False
) -> None:
    """Label many rows with few answers, and certify how many of the labels can be wrong."""
    if version:
        from importlib import metadata

        say(f"fewlabel {metadata.version('fewlabel')}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        print(context.get_help())


def run(arguments: list[str]) -> int:
    """Run a command, and return its exit status."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        status = app(arguments, prog_name="fewlabel", standalone_mode=False) or 0
    except typer.TyperException as error:
        complain(error.format_message())
        return error.exit_code
    except FewlabelError as error:
        complain(str(error))
    except OSError as error:
        complain(f"Cannot use {error.filename}: {error.strerror}." if error.filename else str(error))
    except MemoryError:
        complain("Out of memory. Learn on a sample of the rows, then use `fewlabel predict` on all of them.")
    else:
        if status == 130:
            print("Stopped. No confirmed answer is lost.", file=sys.stderr)
        return status
    return 1
