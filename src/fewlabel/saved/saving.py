"""From a job's model to its file."""

import logging
from dataclasses import replace
from pathlib import Path

from fewlabel.errors import FewlabelError
from fewlabel.features.encoder import Encoder
from fewlabel.files.saving import Origins, replacing
from fewlabel.loop.belief import Belief
from fewlabel.loop.predictor import Predictor
from fewlabel.loop.result import Result
from fewlabel.saved import pretrained
from fewlabel.saved.archive import is_model_file, write_archive
from fewlabel.saved.model import Contents, Reading, SavedModel, load_model, stand_in_sentence
from fewlabel.saved.threshold import find_threshold


def check_model_destination(path: Path) -> None:
    """Refuse, ahead of the slow work, to save a model in a missing folder or over anything but a model."""
    if not path.parent.is_dir():
        raise FewlabelError(f"Cannot write {path.name}: there is no folder {path.parent}.")
    if path.is_dir() or (path.exists() and path.stat().st_size and not is_model_file(path)):
        raise FewlabelError(f"{path} exists and is not a model, so it stays. Name a new file, such as model.fewlabel.")


def write_model(
    path: Path, predictor: Predictor, belief: Belief, result: Result, reading: Reading | None, like: Origins
) -> SavedModel:
    """Save the `predictor` of a `belief` with what the job's `result` shows of it, and return it as it loads."""
    check_model_destination(path)
    if type(predictor.encoder) is not Encoder:
        raise FewlabelError(
            f"A model's file holds no code, so it cannot store your {type(predictor.encoder).__name__}. Give the job "
            "the features that it makes as X, and put it ahead of the loaded model in a scikit-learn Pipeline."
        )
    unseen = agreement = None
    if (rule := belief.fit.storable_rule()) is None:
        from fewlabel.saved.stand_in import fit_stand_in  # scikit-learn is slow to import.

        stand_in = fit_stand_in(belief)
        rule, unseen, agreement = stand_in.rule, stand_in.unseen, stand_in.agreement
        predictor = replace(predictor, calibration=stand_in.calibration)
        logging.getLogger("fewlabel").warning(stand_in_sentence(agreement))
    predictor = replace(predictor, rule=rule, encoder=pretrained.portable(predictor.encoder))
    contents = Contents(
        predictor,
        reading or Reading(),
        pretrained.probe_vectors(predictor.encoder),
        find_threshold(predictor, belief, result, unseen),
        result.certificate,
        result.estimates,
        agreement,
    )
    with replacing(path, like) as file:
        write_archive(file, contents)
    return load_model(path, image_folder=predictor.encoder.image_folder)
