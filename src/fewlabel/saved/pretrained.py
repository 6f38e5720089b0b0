"""The pretrained models that a saved model names but does not hold."""

import copy
import io
from pathlib import Path
from typing import Any

import numpy as np

from fewlabel.errors import FewlabelError
from fewlabel.features.encoder import Encoder
from fewlabel.features.pictures import PictureModel
from fewlabel.features.sentences import SentenceModel
from fewlabel.features.tfidf import TfidfModel

_KINDS = {"text": SentenceModel, "image": PictureModel}
_SENTENCE = "Could you tell me on which day my order of two blue chairs will arrive?"
_SAME_MODEL = 0.97  # The cosine between a probe's vectors. Another processor or precision changes them by less.


def portable(encoder: Encoder) -> Encoder:
    """Return a copy of an encoder whose models hold no text of the pool, and are found from any working folder."""
    encoder = copy.copy(encoder)
    if encoder.table_ is not None:
        table = encoder.table_ = copy.copy(encoder.table_)
        table.parts_ = [copy.copy(part) for part in table.parts_]
    for part in _parts_with(encoder, TfidfModel):
        part.model_ = part.model_.projection
    for kind in _KINDS.values():
        for part in _parts_with(encoder, kind):
            part.model_ = kind(part.model_.name and part.model_.location)
    return encoder


def relocate(encoder: Encoder, models: dict[str, str | Path | None], image_folder: str | Path | None) -> None:
    """Tell a loaded encoder where its "text" and "image" `models` are, if they have moved, and where pictures are."""
    for name, location in models.items():
        if location is None:
            continue
        if not (parts := _parts_with(encoder, _KINDS[name])):
            raise FewlabelError(f"This model uses no pretrained {name} model, so it cannot be given one.")
        for part in parts:
            part.model_ = _KINDS[name](str(location))
    for part in _parts_with(encoder, PictureModel):
        part.folder_ = Path(image_folder or "").absolute()


def probe_vectors(encoder: Encoder) -> dict[str, np.ndarray]:
    """Return what the encoder's "text" and "image" models make of a fixed input, by which they are known again."""
    return {name: _probe_vector(model) for name, model in named_models(encoder).items()}


def check_same_models(encoder: Encoder, probes: dict[str, np.ndarray]) -> None:
    """Refuse a pretrained model that is missing, or is not the one that gave the `probes`."""
    for name, model in named_models(encoder).items():
        advice = f"Say where that is with --{name}-model, or {name}_model= in `load_model`."
        if Path(model.location).is_absolute() and not Path(model.location).is_dir():
            raise FewlabelError(f"The job's {name} model is not in the folder {model.location}. {advice}")
        found = _probe_vector(model)
        if found.shape != probes[name].shape or found @ probes[name] < _SAME_MODEL:
            raise FewlabelError(f"{model.location} is not the {name} model that the job learned with. {advice}")


def named_models(encoder: Encoder) -> dict[str, Any]:
    """Return the encoder's "text" and "image" models, of which it has one each at most."""
    return {name: part.model_ for name, kind in _KINDS.items() for part in _parts_with(encoder, kind)}


def _parts_with(encoder: Encoder, kind: type) -> list[Any]:
    parts = [] if encoder.table_ is None else encoder.table_.parts_
    return [part for part in parts if isinstance(getattr(part, "model_", None), kind)]


def _probe_vector(model: Any) -> np.ndarray:
    if isinstance(model, SentenceModel):
        return model.embed([_SENTENCE])[0]
    from PIL import Image

    ramp, file = np.arange(256, dtype=np.uint8), io.BytesIO()
    across, down = np.meshgrid(ramp, ramp)
    Image.fromarray(np.dstack([across, down, across ^ down])).save(file, "PNG")
    return model.embed([file.getvalue()])[0]
