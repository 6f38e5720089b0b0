"""Finding and loading pretrained models, by name or from a folder."""

import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from fewlabel.errors import FewlabelError

ONNX_WEIGHTS = ("onnx/model.onnx", "model.onnx")
TORCH_WEIGHTS = ("model.safetensors",)  #: Never .bin files: they are pickles, which run code as they load.
_LONGEST_WAIT = 7 * 86_400  # Seconds. A huge HF_HUB_ETAG_TIMEOUT, meant as "never", overflows in the hub's client.


class NamedModel:
    """A model by its name on the Hub or its folder. It loads on first use, once a process, so it is cheap to send."""

    default: ClassVar[str]  #: The model where the user names none.
    aliases: ClassVar[dict[str, str]] = {}

    def __init__(self, name: str | None) -> None:
        self.name = name

    @cached_property
    def location(self) -> str:
        """The model's name, or its folder by a path that holds in any working folder."""
        name = self.aliases.get(str(self.name), str(self.name or self.default))
        return str(Path(name).absolute()) if Path(name).is_dir() else name

    @cached_property
    def identity(self) -> str:
        """A string that changes when the model does."""
        if not (folder := Path(self.location)).is_dir():
            return self.location
        files = sorted(path for path in folder.rglob("*") if path.suffix in (".json", ".onnx", ".safetensors"))
        return repr([(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files])


def model_weights(name: str, choices: Sequence[str], advice: str) -> tuple[Path, Path]:
    """Return a model's folder and the first of the weight files that it has, downloading only what is not here."""
    if Path(name).is_dir():
        folders: Iterable[Path] = [Path(name)]
    else:
        folders = _hub_folders(name, choices, advice)
    for folder in folders:
        for choice in choices:
            if (folder / choice).is_file():
                return folder, folder / choice
    raise FewlabelError(f"The model {name!r} has no weights in {' or '.join(choices)}. {advice}")


def _hub_folders(name: str, choices: Sequence[str], advice: str) -> Iterable[Path]:
    from huggingface_hub import constants, snapshot_download

    with suppress(OSError, ValueError):
        yield Path(snapshot_download(name, local_files_only=True, allow_patterns=["config.json"]))
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _LONGEST_WAIT)
    try:
        # The weights come last, so that a folder that has them is whole.
        snapshot_download(name, allow_patterns=["*.json", "onnx/model.onnx_data"])
        for choice in choices:
            yield Path(snapshot_download(name, allow_patterns=[choice]))
    except Exception as error:  # The hub's HTTP client has errors of its own, and has changed between versions.
        raise FewlabelError(
            f"The model {name!r} is not a folder and could not be downloaded ({first_line(error)}). {advice}"
        ) from error


def first_line(error: Exception) -> str:
    """Return the start of another library's error, for a one-line message."""
    return str(error).strip().partition("\n")[0][:200].rstrip(".") or type(error).__name__


def require_images_extra(purpose: str) -> None:
    """Refuse, before any slow work, if the packages of the images extra are not installed."""
    if missing := [name for name in ("PIL", "torch", "transformers") if find_spec(name) is None]:
        raise FewlabelError(
            f"{purpose} needs the images extra ({', '.join(missing)} not found). "
            'In fewlabel\'s folder, run: pip install ".[images]"'
        )


def torch_model(folder: Path) -> Any:
    """Load a Transformers model, on a GPU where there is one."""
    import torch
    from transformers import AutoModel, logging

    logging.set_verbosity_error()
    logging.disable_progress_bar()
    device = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    model = AutoModel.from_pretrained(folder, use_safetensors=True, trust_remote_code=False)
    return model.to(device, torch.float32).eval().requires_grad_(False)


def in_threads[Item, Output](function: Callable[[Item], Output], items: Iterable[Item]) -> list[Output]:
    """Map over items on every core that this process may use. Dask limits its workers by OMP_NUM_THREADS."""
    limit = os.environ.get("OMP_NUM_THREADS", "")
    with ThreadPoolExecutor(int(limit) if limit.isdigit() and int(limit) else os.process_cpu_count()) as pool:
        return list(pool.map(function, items))


def unit_length(vectors: np.ndarray) -> np.ndarray:
    """Return float32 rows of length 1. A row of zeros stays so."""
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)).astype(np.float32)
