"""The commands that take a job's model to other rows: save and predict."""

from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from fewlabel.cli import flags
from fewlabel.cli.flags import Given
from fewlabel.cli.opening import check_not_input, check_output, on_job
from fewlabel.cli.words import counted, say
from fewlabel.errors import FewlabelError

if TYPE_CHECKING:
    from fewlabel.job.job import Job

_PRETRAINED = ("text_model", "image_model")
_LABELS = ("label_column", "unlabeled")


@click.command()
@flags.data_argument
@flags.output_option("The model's file.", "model.fewlabel")
@flags.job_option
@flags.job_flags()
def save(data: Path, output: Path, folder: Path | None, given: Given) -> None:
    """Write a job's model to one file, for `predict` or Python."""
    from fewlabel.saved.saving import check_model_destination

    check_not_input(output, data)
    check_model_destination(output)
    model = on_job(data, folder, given, lambda job: job.save_model(output))[1]
    say(f"Wrote {output} ({output.stat().st_size / 1e6:.2f} MB).")
    for line in model.describe():
        say(line)


@click.command()
@flags.data_argument
@click.argument("new", type=flags.PATH)
@flags.table_option
@flags.job_option
@flags.job_flags()
def predict(data: Path, new: Path, output: Path, folder: Path | None, given: Given) -> None:
    """Label the rows of NEW with DATA's job, or with a saved model."""
    from fewlabel.job.overwriting import overwriting
    from fewlabel.job.predicting import predict_file
    from fewlabel.saved.archive import is_model_file

    def write(job: Job) -> int:
        with overwriting(output, job.label_column):
            return predict_file(job, new, output)

    check_output(output, data, new)
    if not new.exists():
        raise FewlabelError(f"There is no file or folder {new}.")
    if is_model_file(data):
        _predict_with_saved_model(data, new, output, given | ({"job": folder} if folder else {}))
    else:
        say(f"Wrote {counted(on_job(data, folder, given, write)[1], 'row')} to {output}.")
    say("These labels are guesses, which no certificate covers. `fewlabel audit` can certify them.")


def _predict_with_saved_model(path: Path, new: Path, output: Path, given: Given) -> None:
    """The flags for reading a file apply to `new` here, in place of those that the job had."""
    from fewlabel.files.options import ReadOptions
    from fewlabel.job.overwriting import overwriting
    from fewlabel.job.predicting import write_predictions
    from fewlabel.saved.model import load_model

    def among(names: tuple[str, ...]) -> Given:
        return {name: given[name] for name in names if name in given}

    reading = tuple(option.name for option in fields(ReadOptions))
    if others := [name for name in given if name not in (*_PRETRAINED, *_LABELS, *reading)]:
        raise FewlabelError(f"{flags.flag_of(others[0])} is for a job, and {path} is a saved model.")
    model = load_model(path, **among(_PRETRAINED))
    model.reading = replace(model.reading, options=replace(model.reading.options, **among(reading)), **among(_LABELS))
    with overwriting(output, model.reading.label_column):
        n_rows, n_unsure = write_predictions(model, new, output)
    say(f"Wrote {counted(n_rows, 'row')} to {output}.")
    if model.threshold is not None:
        column = f"{model.reading.label_column}_confidence"
        say(f"{counted(n_unsure, 'row')} should go to a person: those with {column} under {model.threshold:g}.")
