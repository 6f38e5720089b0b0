"""The commands by name, and the one line that a failure gets.

Each command imports what it needs when it runs, so that ``--help`` and ``status`` start quickly.
"""

import io
import logging
import sys

import click

from fewlabel.cli import labeling, output, shipping, steering, trials
from fewlabel.cli.words import Warnings, complain
from fewlabel.errors import FewlabelError


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)  # in the order of use


@click.group(
    cls=_Commands,
    commands=[
        trials.demo,
        labeling.label,
        labeling.ask,
        labeling.answer,
        labeling.release,
        steering.status,
        steering.classes,
        steering.certify,
        output.export,
        output.report,
        shipping.save,
        shipping.predict,
        output.fill,
        trials.simulate,
        steering.audit,
    ],
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)
@click.version_option(package_name="fewlabel", message="%(prog)s %(version)s")
@click.pass_context
def app(context: click.Context) -> None:
    """Label many rows with few answers, and certify how many of the labels can be wrong.

    DATA is a table (CSV, TSV, xlsx, Parquet, JSON Lines), a text file, a .npy file or a folder of images.
    """
    if context.invoked_subcommand is None:
        click.echo(context.get_help())


def run(arguments: list[str]) -> int:
    """Run a command, and return its exit status."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    logging.lastResort = Warnings(logging.WARNING)
    try:
        return app(arguments, prog_name="fewlabel", standalone_mode=False) or 0
    except click.Abort:
        click.echo("Stopped. No confirmed answer is lost.", err=True)
        return 130
    except click.ClickException as error:
        complain(error.format_message())
        return error.exit_code
    except FewlabelError as error:
        complain(str(error))
    except OSError as error:
        complain(f"Cannot use {error.filename}: {error.strerror}." if error.filename else str(error))
    except MemoryError:
        complain("Out of memory. Learn on a sample of the rows, then use `fewlabel predict` on all of them.")
    return 1
