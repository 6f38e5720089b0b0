"""Sentence embedding models."""

import json
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from fewlabel.errors import FewlabelError
from fewlabel.features import pretrained

DEFAULT_TEXT_MODEL = "Xenova/all-MiniLM-L6-v2"
ALIASES = {"multilingual": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"}

_TOKENS = 256  #: Read from each text, where the model names no length of its own.
_BATCH_TOKENS = 512  #: Small batches keep the activations in the processor's cache.
_ADVICE = "Give a folder that holds a model, or the text model 'tfidf', which needs no download."


class SentenceModel(pretrained.NamedModel):
    """A pretrained model of text."""

    default = DEFAULT_TEXT_MODEL
    aliases = ALIASES

    def embed(self, texts: list[str]) -> np.ndarray:
        """Return a unit vector for each text."""
        return _load(self.location, self.identity).embed(texts)


@cache
def _load(name: str, identity: str) -> "_Network":
    folder, weights = pretrained.model_weights(name, pretrained.ONNX_WEIGHTS + pretrained.TORCH_WEIGHTS, _ADVICE)
    if weights.suffix != ".onnx":
        pretrained.require_images_extra(f"The text model {name!r} has no ONNX weights, so it runs on PyTorch and")
    try:
        return _open_network(folder, weights)
    except Exception as error:  # ONNX Runtime and tokenizers raise plain exceptions.
        raise FewlabelError(f"The text model {name!r} does not load ({pretrained.first_line(error)}).") from error


def _settings(path: Path) -> dict[str, Any]:
    return json.loads(path.read_bytes()) if path.exists() else {}


def _open_network(folder: Path, weights: Path) -> "_Network":
    from tokenizers import Tokenizer

    positions = _settings(folder / "config.json").get("max_position_embeddings", _TOKENS)
    length = _settings(folder / "sentence_bert_config.json").get("max_seq_length") or min(_TOKENS, positions)
    pooling = _settings(folder / "1_Pooling" / "config.json")
    first_token = pooling.get("pooling_mode_cls_token") or pooling.get("pooling_mode") == "cls"
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(length)
    if weights.suffix != ".onnx":
        return _Network(tokenizer, pretrained.torch_model(folder), onnx=False, first_token=first_token)
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # A batch a core scales better than all cores on each batch.
    session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
    return _Network(tokenizer, session, onnx=True, first_token=first_token)


@dataclass(frozen=True)
class _Network:
    """A tokenizer, a transformer and its pooling."""

    tokenizer: Any
    model: Any
    onnx: bool  #: Whether the model runs on ONNX Runtime, and not on PyTorch.
    first_token: bool  #: Whether a text's vector is that of its first token, and not the mean of all.

    def embed(self, texts: list[str]) -> np.ndarray:
        tokens = [encoding.ids for encoding in self.tokenizer.encode_batch_fast(texts)]
        # A batch holds texts of one length, so no work goes into padding.
        by_length = defaultdict(list)
        for row, ids in enumerate(tokens):
            by_length[len(ids)].append(row)
        batches = [
            batch
            for length, rows in by_length.items()
            for batch in np.array_split(rows, min(len(rows), 1 + len(rows) * length // _BATCH_TOKENS))
        ]
        inputs = (np.array([tokens[row] for row in batch], dtype=np.int64) for batch in batches)
        pooled = pretrained.in_threads(self._pooled, inputs) if self.onnx else list(map(self._pooled, inputs))
        return pretrained.unit_length(np.concatenate(pooled)[np.argsort(np.concatenate(batches))])

    def _pooled(self, ids: np.ndarray) -> np.ndarray:
        if self.onnx:
            known = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
            states = self.model.run(None, {wanted.name: known[wanted.name] for wanted in self.model.get_inputs()})[0]
        else:
            import torch

            states = self.model(input_ids=torch.from_numpy(ids).to(self.model.device))[0].cpu().numpy()
        return states[:, 0] if self.first_token else states.mean(axis=1)
