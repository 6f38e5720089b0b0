"""Events and facts as a job's file keeps them: plain fields as JSON, arrays as an ``.npz`` file."""

import io
import json
from typing import Any, get_args

import numpy as np

from fewlabel.audit.claim import Claim
from fewlabel.errors import FewlabelError
from fewlabel.loop.events import Event

_KINDS = {kind.__name__: kind for kind in get_args(Event)}
_CLAIM = "claim."


def pack_event(event: Event) -> tuple[str, str, bytes | None]:
    """Return an event's kind, its plain fields and its arrays. A claim's have names such as ``claim.0.alpha``."""
    fields = dict(vars(event))
    for number, claim in enumerate(fields.pop("claims", ())):
        fields |= {f"{_CLAIM}{number}.{name}": value for name, value in vars(claim).items()}
    for value in fields.values():
        if isinstance(value, tuple):  # JSON would hand it back as a list.
            _plain(value)
    return type(event).__name__, *pack(fields, compressed=True)


def unpack_event(kind: str, text: str, blob: bytes | None) -> Event:
    """Undo `pack_event`."""
    fields, claims = unpack(text, blob), dict[int, dict[str, Any]]()
    for key in [key for key in fields if key.startswith(_CLAIM)]:
        _, number, name = key.split(".")
        claims.setdefault(int(number), {})[name] = fields.pop(key)
    if claims:
        fields["claims"] = [Claim(**claims[number]) for number in sorted(claims)]
    return _KINDS[kind](**fields)


def pack(fields: dict[str, Any], *, compressed: bool = False) -> tuple[str, bytes | None]:
    """Return the plain fields as JSON, and the arrays as an ``.npz`` file or None."""
    arrays: dict[str, Any] = {name: value for name, value in fields.items() if isinstance(value, np.ndarray)}
    text = json.dumps({name: value for name, value in fields.items() if name not in arrays}, default=_plain)
    if not arrays:
        return text, None
    buffer = io.BytesIO()
    (np.savez_compressed if compressed else np.savez)(buffer, **arrays)
    return text, buffer.getvalue()


def unpack(text: str, blob: bytes | None) -> dict[str, Any]:
    """Undo `pack`."""
    if not isinstance(fields := json.loads(text), dict):
        raise ValueError("its fields have no names")
    if blob is not None:
        with np.load(io.BytesIO(blob), allow_pickle=False) as arrays:
            fields.update(arrays)
    return fields


def _plain(value: Any) -> Any:
    if isinstance(value, np.bool_ | np.number):
        return value.item()
    raise FewlabelError(f"A stored job takes text, numbers and booleans as classes, not {value!r}.")
