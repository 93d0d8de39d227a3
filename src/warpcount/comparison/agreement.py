"""Whether two versions have left the same numbers in their buffers."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from warpcount.api.tensors import BFLOAT16, type_name
from warpcount.results.comparison import Outputs

_TOLERANCES = {"bfloat16": 2e-2, "float16": 5e-3, "float32": 1e-4, "float64": 1e-10}
"""Room for sums in another order. Any other type must be equal bit for bit."""
_PIECE = 1 << 20


class Buffer(NamedTuple):
    """As a launch left it."""

    values: NDArray[Any]
    is_changed: bool


Left = Mapping[int, Buffer]
"""By argument."""


class _Difference(NamedTuple):
    error: float
    """Infinite where no tolerance applies, and for a NaN or an infinity on one side only."""
    element: int
    mismatches: int


def outputs_of(left: Left, reference: Left, tolerance: float | None) -> Outputs:
    changed = sorted({index for side in (left, reference) for index, buffer in side.items() if buffer.is_changed})
    alike = [index for index in changed if _kind(left, index) == _kind(reference, index)]
    if len(alike) < len(changed):
        unlike = min(set(changed) - set(alike))
        return Outputs("incomparable", detail=f"Argument {unlike} has another size or type than the reference's.")
    pairs = {index: (_numbers(left[index].values), _numbers(reference[index].values)) for index in alike}
    found = {index: _difference(*pair, tolerance) for index, pair in pairs.items() if not have_same_bits(*pair)}
    if not found:
        return Outputs("identical", 0.0)
    index, worst = max(found.items(), key=lambda item: (item[1].mismatches > 0, item[1].error))
    error = worst.error if math.isfinite(worst.error) else None
    if not worst.mismatches:
        return Outputs("close", error)
    ours, theirs = (_shown(side[worst.element : worst.element + 1]) for side in pairs[index])
    where = f"Argument {index} differs in {worst.mismatches:,} of {pairs[index][0].size:,} elements."
    return Outputs("different", error, f"{where} Element {worst.element:,} is {ours}, and the reference's is {theirs}.")


def _kind(left: Left, index: int) -> object:
    return (left[index].values.dtype, left[index].values.size) if index in left else None


def _numbers(values: NDArray[Any]) -> NDArray[Any]:
    flat = values.reshape(-1)
    return flat.view(flat.real.dtype) if flat.dtype.kind == "c" else flat


def _pieces(ours: NDArray[Any], theirs: NDArray[Any]) -> Iterator[tuple[int, NDArray[Any], NDArray[Any]]]:
    return ((at, ours[at : at + _PIECE], theirs[at : at + _PIECE]) for at in range(0, ours.size, _PIECE))


def have_same_bits(ours: NDArray[Any], theirs: NDArray[Any]) -> bool:
    return all(a.tobytes() == b.tobytes() for _, a, b in _pieces(ours.reshape(-1), theirs.reshape(-1)))


def _difference(ours: NDArray[Any], theirs: NDArray[Any], tolerance: float | None) -> _Difference:
    usual = _TOLERANCES.get(type_name(ours.dtype))
    limit = 0 if usual is None else usual if tolerance is None else tolerance
    scale = None if usual is None else _root_mean_square(theirs)
    worst, mismatches = (0.0, 0), 0
    for start, a, b in _pieces(ours, theirs):
        errors = np.where(a != b, math.inf, 0) if scale is None else _errors(_reals(a), _reals(b), scale)
        mismatches += int((errors > limit).sum())
        if errors.max() > worst[0]:
            worst = float(errors.max()), start + int(errors.argmax())
    return _Difference(*worst, mismatches)


def _errors(ours: NDArray[Any], theirs: NDArray[Any], scale: float) -> NDArray[Any]:
    """The scale keeps a sum that nearly cancels from seeming far off."""
    with np.errstate(all="ignore"):
        errors = np.nan_to_num(abs(ours - theirs) / (abs(theirs) + scale), nan=math.inf, posinf=math.inf)
    return np.where((ours == theirs) | (np.isnan(ours) & np.isnan(theirs)), 0, errors)


def _root_mean_square(values: NDArray[Any]) -> float:
    pieces = (np.nan_to_num(_reals(piece), nan=0, posinf=0, neginf=0) for _, piece, _ in _pieces(values, values))
    return math.hypot(*(np.hypot.reduce(piece) for piece in pieces)) / math.sqrt(values.size)


def _reals(values: NDArray[Any]) -> NDArray[np.float64]:
    if values.dtype == BFLOAT16:
        values = (values.view(np.uint16).astype(np.uint32) << 16).view(np.float32)
    with np.errstate(invalid="ignore"):
        return values.astype(np.float64)


def _shown(element: NDArray[Any]) -> str:
    return f"{_reals(element)[0]:.9g}" if type_name(element.dtype) in _TOLERANCES else str(element[0])
