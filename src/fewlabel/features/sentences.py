"""Sentence embedding models."""

import math
from collections import defaultdict
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from fewlabel.errors import FewlabelError
from fewlabel.features import pretrained
from fewlabel.features.pooling import Pooling, read_pooling, read_settings

DEFAULT_TEXT_MODEL = "Xenova/all-MiniLM-L6-v2"
ALIASES = {"multilingual": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"}

_QUANTIZED_WEIGHTS = "onnx/model_quantized.onnx"
_TOKENS = 256  #: In a passage, where the model names no length of its own.
_PASSAGES = 4  #: The most that are read of a long text, evenly spread from its start to its end.
_BATCH_TOKENS = 512  #: Small batches keep the activations in the processor's cache.
_ADVICE = "Give a folder that holds a model, or the text model 'tfidf', which needs no download."


class SentenceModel(pretrained.NamedModel):
    """A pretrained model of text."""

    default = DEFAULT_TEXT_MODEL
    aliases = ALIASES

    @property
    def reads_latin_only(self) -> bool:
        """Whether this is the default model, which is known not to read other scripts."""
        return self.location == DEFAULT_TEXT_MODEL

    @property
    def quantized(self) -> bool:
        """Whether it runs on 8-bit integers. Only the default does, since only its loss of accuracy is known."""
        return not self.name

    @cached_property
    def identity(self) -> str:
        """A string that changes when the model or its precision does."""
        return super().identity + f" {_QUANTIZED_WEIGHTS}" * self.quantized

    def embed(self, texts: list[str]) -> np.ndarray:
        """Return a unit vector for each text."""
        return _load(self.location, self.identity, self.quantized).embed(texts)


@cache
def _load(name: str, identity: str, quantized: bool) -> _Network:
    choices = [_QUANTIZED_WEIGHTS] if quantized else [*pretrained.ONNX_WEIGHTS, *pretrained.TORCH_WEIGHTS]
    folder, weights = pretrained.model_weights(name, choices, _ADVICE)
    if weights.suffix != ".onnx":
        pretrained.require_images_extra(f"The text model {name!r} has no ONNX weights, so it runs on PyTorch and")
    try:
        return _open_network(folder, weights, quantized)
    except Exception as error:  # ONNX Runtime and tokenizers raise plain exceptions.
        raise FewlabelError(f"The text model {name!r} does not load ({pretrained.first_line(error)}).") from error


def _open_network(folder: Path, weights: Path, quantized: bool) -> _Network:
    positions = read_settings(folder / "config.json").get("max_position_embeddings", _TOKENS)
    length = read_settings(folder / "sentence_bert_config.json").get("max_seq_length") or min(_TOKENS, positions)
    pooling, tokenizer = read_pooling(folder), _open_tokenizer(folder / "tokenizer.json")
    if weights.suffix != ".onnx":
        return _Network(tokenizer, pretrained.torch_model(folder), pooling, length, onnx=False)
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # A batch a core scales better than all cores on each batch.
    session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
    return _Network(tokenizer, session, pooling, length, onnx=True, quantized=quantized)


def _open_tokenizer(path: Path) -> Any:
    """Return a tokenizer that neither pads nor cuts."""
    from tokenizers import Tokenizer

    tokenizer: Any = Tokenizer.from_file(str(path))
    if not hasattr(tokenizer, "compile"):  # The images extra holds tokenizers below 1.0.
        tokenizer.no_padding()
        tokenizer.no_truncation()
        return tokenizer
    tokenizer.padding = tokenizer.truncation = None
    return tokenizer.compile()


@dataclass(frozen=True)
class _Network:
    """A tokenizer, a transformer and its pooling."""

    tokenizer: Any
    model: Any
    pooling: Pooling
    length: int  #: The most tokens that the model takes at once.
    onnx: bool  #: Whether the model runs on ONNX Runtime, and not on PyTorch.
    #: Whether it rounds its activations to the range of a whole batch. Each passage then runs alone, so that its vector
    #: does not depend on the others.
    quantized: bool = False

    def embed(self, texts: list[str]) -> np.ndarray:
        """Return the mean of each text's passages' vectors, at unit length."""
        encodings = self.tokenizer.encode_batch([self.pooling.prompt + text for text in texts])
        passages = [self._passages(encoding.ids) for encoding in encodings]
        vectors = self._embed_tokens([ids for of_text in passages for ids in of_text])
        return pretrained.unit_length(np.add.reduceat(vectors, np.cumsum([0, *map(len, passages[:-1])])))

    @cached_property
    def _frame(self) -> tuple[int, int]:
        """The numbers of tokens before and after any text: the special ones, and the prompt."""
        whole, bare = (self.tokenizer.encode("a", add_special_tokens=special).ids for special in (True, False))
        opening = whole.index(bare[0])
        prompt = self.tokenizer.encode(self.pooling.prompt.rstrip(), add_special_tokens=False)
        return opening + len(prompt), len(whole) - len(bare) - opening

    def _passages(self, ids: list[int]) -> list[list[int]]:
        """Cut a text's tokens into passages that the model can take, each with the prompt and the special tokens."""
        if len(ids) <= self.length:
            return [ids]
        first, closing = self._frame
        last, room = len(ids) - closing, self.length - first - closing
        count = math.ceil((last - first) / room)
        size = math.ceil((last - first) / count)
        starts = np.linspace(first, last - size, min(count, _PASSAGES)).astype(int)
        return [ids[:first] + ids[start : start + size] + ids[last:] for start in starts]

    def _embed_tokens(self, tokens: list[list[int]]) -> np.ndarray:
        batches = list(np.arange(len(tokens))[:, None]) if self.quantized else _batches_by_length(tokens)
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
        return self.pooling(states)


def _batches_by_length(tokens: list[list[int]]) -> list[np.ndarray]:
    """Return the positions of passages in batches of one length each, so that no work goes into padding."""
    by_length = defaultdict(list)
    for row, ids in enumerate(tokens):
        by_length[len(ids)].append(row)
    return [
        batch
        for length, rows in by_length.items()
        for batch in np.array_split(rows, min(len(rows), 1 + len(rows) * length // _BATCH_TOKENS))
    ]
