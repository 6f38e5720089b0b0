"""Image files to vectors, by a pretrained model."""

import warnings
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from fewlabel.errors import FewlabelError
from fewlabel.features import pretrained
from fewlabel.features.picture_loading import load_picture
from fewlabel.files.pictures import Picture

DEFAULT_IMAGE_MODEL = "facebook/dinov2-small"


class PictureModel(pretrained.NamedModel):
    """A pretrained model of images."""

    default = DEFAULT_IMAGE_MODEL

    def check(self, picture: Picture) -> None:
        """Refuse a model that cannot embed a picture. The default takes seconds to load, and is only looked for."""
        if self.name:
            self.embed([picture])
        else:
            _folder_of(self.location)

    def embed(self, paths: list[Picture]) -> np.ndarray:
        """Return a unit vector for each readable image file."""
        return _load(self.location, self.identity)(paths)


def _folder_of(name: str) -> Path:
    pretrained.require_images_extra("A column of images")
    return pretrained.model_weights(name, pretrained.TORCH_WEIGHTS, "Give a folder that holds an image model.")[0]


@cache
def _load(name: str, identity: str) -> Callable[[list[Picture]], np.ndarray]:
    folder = _folder_of(name)
    import torch
    from transformers.models.auto.image_processing_auto import AutoImageProcessor

    try:
        model = pretrained.torch_model(folder)
        processor = AutoImageProcessor.from_pretrained(folder, trust_remote_code=False)
    except Exception as error:  # Transformers and safetensors share no base class for their errors.
        raise FewlabelError(f"The image model {name!r} does not load ({pretrained.first_line(error)}).") from error
    model = getattr(model, "vision_model", model)  # The image half of a model such as CLIP.

    def prepare(path: Picture) -> Any:
        return processor(load_picture(path), return_tensors="pt")["pixel_values"]

    def embed(paths: list[Picture]) -> np.ndarray:
        with warnings.catch_warnings(action="ignore"):  # Pillow's, on files that have passed the checks already.
            pixels = torch.cat(pretrained.in_threads(prepare, paths)).to(model.device)
        pooled = []
        for batch in pixels.split(4 if model.device.type == "cpu" else len(pixels)):
            pooled.append(_pooled(model, model(pixel_values=batch), name))
        return pretrained.unit_length(torch.cat(pooled).cpu().numpy())

    return embed


def _pooled(model: Any, output: Any, name: str) -> Any:
    """Return a batch's (pictures, width) vectors, pooled in the model's own way."""
    layers = dict(model.named_modules())
    # A ViT's pooler is a layer on its class token that checkpoints for classification leave untrained.
    if getattr(output, "pooler_output", None) is not None and "pooler.dense" not in layers:
        return output.pooler_output.flatten(1)
    states = output.last_hidden_state
    if states.ndim == 4:  # A convolutional net's map.
        return states.mean(dim=(2, 3))
    if any(weights.endswith("cls_token") for weights, _ in model.named_parameters()):
        return states[:, 0]
    raise FewlabelError(
        f"The image model {name!r} has neither a pooling of its own nor a class token. "
        "Name another model, or give your own vectors as embeddings."
    )
