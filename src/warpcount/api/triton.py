"""Launches a Triton kernel as Triton's own launcher does. Triton itself is never imported."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from warpcount.api.tensor_maps import TensorMap
from warpcount.api.tensors import as_array, is_tensor
from warpcount.code.model import KernelCode
from warpcount.engine.inputs.limits import check_addressable
from warpcount.engine.inputs.memory import lazy_zeros

_SWIZZLES = (0, 32, 64, 128)
_REALS = {"fp16": np.float16, "fp32": np.float32, "fp64": np.float64}
_MOST_SCRATCH_POINTERS = 2


def with_scratch(code: KernelCode, args: Sequence[Any], blocks: int) -> Sequence[Any]:
    """Adds the pointers that Triton appends to a kernel's parameters, unless they were given."""
    if not code.needs or code.parameters is None:
        return args
    missing = code.parameters[len(args) :]
    if not 0 < len(missing) <= _MOST_SCRATCH_POINTERS or any(parameter.size != 8 for parameter in missing):
        return args
    if not code.needs.scratch:  # metadata that does not say how much: a count can do without
        return [*args, *[None] * len(missing)]
    if len(missing) != len(code.needs.scratch):
        return args
    check_addressable("Triton's scratch memory", blocks * max(code.needs.scratch))
    return [*args, *(lazy_zeros(blocks * size) if size else np.uint64(0) for size in code.needs.scratch)]


class Signature:
    """The parameters of a compiled kernel's Python function."""

    def __init__(self, compiled: Any) -> None:
        source = getattr(compiled, "src", None)
        self._types = list(getattr(source, "signature", {}).values())
        self._constants = dict(getattr(source, "constants", {}))
        self._descriptors = getattr(getattr(compiled, "metadata", None), "tensordesc_meta", None) or ()

    def lowered(self, args: Sequence[Any]) -> Sequence[Any]:
        """From the function's arguments, with or without its constexprs, to the kernel's."""
        types = self._types
        if len(args) != len(types) or not self._repeats_constants(args):
            types = [kind for kind in types if kind != "constexpr"]
        if len(args) != len(types):
            return args
        descriptors = iter(self._descriptors)
        return [part for kind, arg in _flattened(types, args) for part in _lower(kind, arg, descriptors)]

    def _repeats_constants(self, args: Sequence[Any]) -> bool:
        """Otherwise the same number of arguments may end with scratch pointers."""
        given = ((index, args[index]) for index, kind in enumerate(self._types) if kind == "constexpr")
        return all(
            not isinstance(arg, np.ndarray) and not is_tensor(arg) and arg == self._constants.get((index,))
            for index, arg in given
        )


def _flattened(types: Sequence[Any], args: Sequence[Any]) -> list[tuple[str, Any]]:
    pairs = zip(types, args, strict=True)
    return [
        pair for kind, arg in pairs for pair in (_flattened(kind, arg) if isinstance(kind, tuple) else [(kind, arg)])
    ]


def _lower(kind: str, arg: Any, descriptors: Any) -> list[Any]:
    if kind == "constexpr":
        return []
    if kind.startswith("tensordesc") and hasattr(arg, "block_shape"):
        return _descriptor(arg, next(descriptors, None))
    return [_REALS[kind](arg) if kind in _REALS and isinstance(arg, int | float) else arg]


def _descriptor(descriptor: Any, layout: dict[str, Any] | None) -> list[Any]:
    """Before sm_90 it has no layout, and is passed as its parts."""
    shape, strides = list(descriptor.shape), list(descriptor.strides)
    fills_nan = getattr(descriptor, "padding", "zero") == "nan"
    if layout is None:
        return [descriptor.base, *shape, *strides, fills_nan, *shape, *strides]
    array = as_array(descriptor.base.as_strided(shape, strides))
    swizzle = _SWIZZLES[layout["swizzle"]]
    return [TensorMap(array, layout["block_size"], swizzle=swizzle, fill_nan=fills_nan), *shape, *strides]


def blocks_of(grid: Sequence[int], cluster: Sequence[int]) -> tuple[int, ...]:
    """Triton's grid counts programs, and a program is a cluster."""
    return tuple(map(math.prod, zip(grid, cluster, strict=True)))
