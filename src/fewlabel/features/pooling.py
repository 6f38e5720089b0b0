"""How a text model turns its tokens' vectors into one, as the files of sentence-transformers in its folder say."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

#: From (texts, tokens, width) to (texts, width), by the name in the settings and in the order of joining.
_MODES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "cls": lambda states: states[:, 0],
    "max": lambda states: states.max(axis=1),
    "mean": lambda states: states.mean(axis=1),
    "mean_sqrt_len_tokens": lambda states: states.sum(axis=1) / np.sqrt(states.shape[1]),
    "weightedmean": lambda states: np.average(states, axis=1, weights=np.arange(1, states.shape[1] + 1)),
    "lasttoken": lambda states: states[:, -1],
}
#: Older files have a switch for each mode, some with a longer name.
_SWITCHES = {"cls_token": "cls", "max_tokens": "max", "mean_tokens": "mean", "weightedmean_tokens": "weightedmean"}
_APPLIED_MODULES = ("Transformer", "Pooling", "Normalize")


@dataclass(frozen=True)
class Pooling:
    """A model's prompt, and its ways to pool."""

    modes: tuple[str, ...]
    prompt: str  #: Stands before each text.

    def __call__(self, states: np.ndarray) -> np.ndarray:
        """Return a vector for each text from the (texts, tokens, width) vectors of texts of one length."""
        return np.hstack([_MODES[mode](states) for mode in self.modes])


def read_settings(path: Path) -> Any:
    """Return what a model's JSON file holds, or no settings where it has no such file."""
    return json.loads(path.read_bytes()) if path.exists() else {}


def read_pooling(folder: Path) -> Pooling:
    """Return the pooling of the model in a folder: the mean, where it names none.

    Raises
    ------
    ValueError
        If the model asks for a step that is not applied here, without which its vectors would be wrong.
    """
    paths = {module["type"].rpartition(".")[2]: module["path"] for module in read_settings(folder / "modules.json")}
    if others := [name for name in paths if name not in _APPLIED_MODULES]:
        raise ValueError(f"it has a {others[0]} layer, which fewlabel does not apply; give its vectors as embeddings")
    settings = read_settings(folder / paths.get("Pooling", "1_Pooling") / "config.json")
    switches = [key.removeprefix("pooling_mode_") for key, on in settings.items() if "pooling_mode_" in key and on]
    modes = settings.get("pooling_mode") or [_SWITCHES.get(switch, switch) for switch in switches] or "mean"
    modes = [modes] if isinstance(modes, str) else modes
    if unknown := [mode for mode in modes if mode not in _MODES]:
        raise ValueError(f"its pooling {unknown[0]!r} is not one of {', '.join(_MODES)}")
    general = read_settings(folder / "config_sentence_transformers.json")
    prompts = {name.casefold(): prompt for name, prompt in (general.get("prompts") or {}).items()}
    prompt = prompts.get("classification") or prompts.get((general.get("default_prompt_name") or "").casefold()) or ""
    if prompt and not settings.get("include_prompt", True):
        raise ValueError("it pools without its prompt, which fewlabel does not do; give its vectors as embeddings")
    return Pooling(tuple(mode for mode in _MODES if mode in modes), prompt)
