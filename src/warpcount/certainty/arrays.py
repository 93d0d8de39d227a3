"""Keeps the doubt on NumPy arrays from one launch to the next, for as long as their memory lives.

It belongs to the bytes, so views share it. What Python computes from them cannot be followed: the doubt stays until a
launch overwrites them with trusted values, or Python fills them with one value.
"""

import ctypes
import threading
import weakref
import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds
from numpy.typing import NDArray

from warpcount.certainty import copies
from warpcount.certainty.copies import Rows
from warpcount.certainty.ranges import ByteTaints

_MOST_CHECKED_RUNS = 64


@dataclass
class _Kept:
    taints: ByteTaints
    checksums: dict[tuple[int, int], int]
    """Of each run of doubtful bytes, as the launch left it."""


_kept: dict[int, _Kept] = {}
_lock = threading.RLock()


def recall(array: NDArray[Any], taints: ByteTaints, offset: int) -> None:
    """Gives the doubt on an array to the allocation that holds it at this offset."""
    owner = owner_of(array) if _kept else array
    with _lock:
        if array.size and (kept := _kept.get(id(owner))):
            _forget_refilled(owner, kept)
            source = _rows(array, owner, kept)
            if array.flags.forc:
                copies.copy(Rows(taints, offset, array.nbytes), source)
            else:
                copies.fill(Rows(taints, offset, array.nbytes), copies.worst_written(source))


def keep(array: NDArray[Any], taints: ByteTaints, offset: int) -> None:
    """The other way, after a launch."""
    if not array.size or (taints.is_clean and not _kept):
        return
    owner, source = owner_of(array), Rows(taints, offset, array.nbytes)
    with _lock:
        if id(owner) not in _kept:
            if not copies.worst_written(source):
                return
            _kept[id(owner)] = _Kept(ByteTaints(len(_bytes_of(owner))), {})
            weakref.finalize(owner, _kept.pop, id(owner))
        kept = _kept[id(owner)]
        target = _rows(array, owner, kept)
        if array.flags.forc:
            copies.copy(target, source)
        else:  # the bytes between its elements keep what they had
            copies.fill(target, max(copies.worst_written(source), copies.worst_written(target)))
        kept.checksums = {run: zlib.crc32(_bytes_of(owner)[slice(*run)].data) for run in _doubtful_runs(kept.taints)}


def _forget_refilled(owner: NDArray[Any], kept: _Kept) -> None:
    for (start, end), checksum in list(kept.checksums.items()):
        contents, size = _bytes_of(owner)[start:end], owner.itemsize
        if np.array_equal(contents[size:], contents[:-size]) and zlib.crc32(contents.data) != checksum:
            kept.taints.set(start, end, 0)
            del kept.checksums[start, end]


def _doubtful_runs(taints: ByteTaints) -> list[tuple[int, int]]:
    """Many are taken as one, from the first to the last."""
    _, starts, ends, found = taints.pieces(np.array([0]), np.array([taints.size]))
    starts, ends = starts[found > 0], ends[found > 0]
    if len(starts) > _MOST_CHECKED_RUNS:
        starts, ends = starts[:1], ends[-1:]
    return list(zip(starts.tolist(), ends.tolist(), strict=True))


def owner_of(array: NDArray[Any]) -> NDArray[Any]:
    """The array that holds the memory of a view."""
    while isinstance(array.base, np.ndarray):
        array = array.base
    return array


def _bytes_of(owner: NDArray[Any]) -> NDArray[np.uint8]:
    start, end = byte_bounds(owner)
    return np.ctypeslib.as_array((ctypes.c_uint8 * (end - start)).from_address(start))


def _rows(array: NDArray[Any], owner: NDArray[Any], kept: _Kept) -> Rows:
    start, end = byte_bounds(array)
    return Rows(kept.taints, start - byte_bounds(owner)[0], end - start)
