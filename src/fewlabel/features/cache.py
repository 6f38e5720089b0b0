"""Arrays kept on disk under a hash of what they were made from.

A cache only saves time: whatever is missing, damaged or unreadable is computed again, and what cannot be written is
not kept. It gives away the data, so only its owner can read it.
"""

import hashlib
import os
import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import mkstemp
from typing import BinaryIO

import numpy as np

from fewlabel.features.parallel import parallel_map
from fewlabel.progress import progress

_CHECKSUM_BYTES = 4
_READ_BYTES = 2**20


def digest(content: str | bytes) -> bytes:
    """Return a 16-byte hash."""
    return hashlib.sha256(content.encode(errors="surrogatepass") if isinstance(content, str) else content).digest()[:16]


def cache_root(cache_dir: Path) -> Path:
    """Return the cache's folder, once the one around it exists. That may be a job's, which other accounts share."""
    with suppress(OSError):
        Path(cache_dir).parent.mkdir(parents=True, exist_ok=True)
    return Path(cache_dir)


def cache_folder(cache_dir: Path | None, maker: str) -> Path | None:
    """Return where to keep the vectors of a maker, whose name must change whenever its vectors would."""
    return cache_dir and cache_root(cache_dir) / "vectors" / digest(maker).hex()


def cached_vectors[Item](
    items: Sequence[Item],
    keys: Sequence[bytes],
    compute: Callable[[list[Item]], np.ndarray],
    folder: Path | None,
    description: str,
    chunk_size: int = 256,
    cost: Callable[[Item], int] = lambda item: 0,
    parallel: bool = True,
) -> np.ndarray:
    """Return a vector for each of one or more items, computing only those whose key is not in the folder.

    Items with equal keys are computed once. Each chunk is saved as it is finished, so an interruption loses at most
    one, and several processes may share the folder. Items of like `cost` go in one chunk. With `parallel`, an active
    Dask client's workers compute the chunks.
    """
    unique, first, inverse = np.unique(np.array(keys, dtype="S16"), return_index=True, return_inverse=True)
    missing = np.ones(len(unique), dtype=bool)
    vectors = np.empty(0)

    def place(positions: np.ndarray, values: np.ndarray) -> None:
        nonlocal vectors
        if not vectors.size:
            vectors = np.empty((len(unique), values.shape[1]), dtype=values.dtype)
        vectors[positions] = values
        missing[positions] = False

    for path in _arrays_in(folder) if folder else ():
        if (saved := read_array(path)) is None:
            continue
        positions = np.searchsorted(unique, saved["key"]).clip(max=len(unique) - 1)
        if (wanted := unique[positions] == saved["key"]).any():
            place(positions[wanted], saved["vector"][wanted])
    if todo := sorted(np.flatnonzero(missing), key=lambda position: cost(items[int(first[position])])):
        with progress(description, len(unique)) as advance:
            advance(len(unique) - len(todo))
            chunks = [np.array(todo[start : start + chunk_size]) for start in range(0, len(todo), chunk_size)]
            work = ([items[int(row)] for row in first[positions]] for positions in chunks)
            computed = (parallel_map if parallel and len(chunks) > 1 else map)(compute, work)
            for positions, values in zip(chunks, computed, strict=True):
                if folder:
                    _save_chunk(folder, unique[positions], values)
                place(positions, values)
                advance(len(positions))
    return vectors[inverse]


def cached_blocks(
    compute: Callable[[slice], np.ndarray], size: int, block_size: int, folder: Path | None, description: str
) -> np.ndarray:
    """Return the joined results for the blocks of `size` rows, computing only those that the folder lacks.

    Each block is saved as it is finished, so an interruption loses at most one. The folder's name must change
    whenever the results would.
    """
    blocks = []
    with progress(description, size) as advance:
        for start in range(0, size, block_size):
            path = folder / f"{start}-{start + block_size}.npy" if folder and size > block_size else None
            if path is None or (block := read_array(path)) is None:
                block = compute(slice(start, start + block_size))
                if path:
                    write_array(path, block)
            blocks.append(block)
            advance(len(block))
    return np.concatenate(blocks)


def read_array(path: Path) -> np.ndarray | None:
    """Return a cached array, or None if it must be computed again. A damaged file is deleted."""
    with suppress(OSError):
        with path.open("rb") as file:
            size = file.seek(0, os.SEEK_END) - _CHECKSUM_BYTES
            if size > 0 and _checksum(file, size, path.name) == file.read():
                file.seek(0)
                return np.load(file)
        path.unlink()
    return None


def write_array(path: Path, array: np.ndarray) -> None:
    """Cache an array in NumPy's format, followed by a checksum: whole or not at all."""
    with suppress(OSError):
        for folder in reversed(path.parents):  # With parents=True, only the last folder would get the mode.
            if not folder.is_dir():
                folder.mkdir(mode=0o700, exist_ok=True)
        descriptor, draft = mkstemp(".part", dir=path.parent)  # Its mode is 0600.
        try:
            with os.fdopen(descriptor, "w+b") as file:
                np.save(file, array)
                file.write(_checksum(file, file.tell(), path.name))
            Path(draft).replace(path)
        finally:
            Path(draft).unlink(missing_ok=True)


def _checksum(file: BinaryIO, size: int, name: str) -> bytes:
    """Return the CRC-32 of a file's name and its first `size` bytes, and leave its position after them."""
    file.seek(0)
    checksum = zlib.crc32(name.encode())
    for start in range(0, size, _READ_BYTES):
        checksum = zlib.crc32(file.read(min(_READ_BYTES, size - start)), checksum)
    return checksum.to_bytes(_CHECKSUM_BYTES)


def _arrays_in(folder: Path) -> list[Path]:
    try:
        return sorted(folder.glob("*.npy"))
    except OSError:
        return []


def _save_chunk(folder: Path, keys: np.ndarray, values: np.ndarray) -> None:
    chunk = np.empty(len(keys), dtype=[("key", keys.dtype), ("vector", values.dtype, values.shape[1:])])
    chunk["key"], chunk["vector"] = keys, values
    write_array(folder / f"{digest(keys.tobytes()).hex()}.npy", chunk)
