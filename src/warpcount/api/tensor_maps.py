"""A tensor map as a kernel's argument."""

import operator
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds
from numpy.typing import NDArray

from warpcount.api.tensors import as_array, is_tensor, type_name
from warpcount.engine.inputs import tensor_maps
from warpcount.engine.inputs.tensor_maps import DataType
from warpcount.errors import InputError

_SWIZZLES = (0, 32, 64, 128)
_STAND_INS = {"int8": "uint8", "bool": "uint8", "int16": "uint16"}
"""A tensor map has no type of their own for them."""


@dataclass(frozen=True, eq=False)
class TensorMap:
    """A CUtensorMap over an array, which is a device buffer like any other. Axes are in NumPy's order.

    `swizzle` is 0, 32, 64 or 128 bytes, and `steps` are the element strides. `type` names one that NumPy lacks, such as
    "bfloat16" or "tfloat32". With `lower` and `upper` corners it is an im2col map, and `box` is (pixels, channels).
    """

    array: NDArray[Any]
    box: Sequence[int]
    _: KW_ONLY
    swizzle: int = 0
    steps: Sequence[int] | None = None
    fill_nan: bool = False
    type: str | None = None
    lower: Sequence[int] | None = None
    upper: Sequence[int] | None = None

    def __post_init__(self) -> None:
        if is_tensor(self.array):
            object.__setattr__(self, "array", as_array(self.array))
        if not isinstance(self.array, np.ndarray) or self.array.strides[-1:] != (self.array.itemsize,):
            raise InputError("A tensor map needs a NumPy array whose last axis is contiguous. Copy the data into one.")
        self.encoded(0)

    @property
    def buffer(self) -> NDArray[Any]:
        """The array with whatever lies between its rows."""
        owner = self.array
        while not owner.flags.forc and isinstance(owner.base, np.ndarray):
            owner = owner.base
        if not owner.flags.forc:
            raise InputError("A tensor map's array must be a slice of a contiguous one. Copy the data into one.")
        start, end = (bound - byte_bounds(owner)[0] for bound in byte_bounds(self.array))
        span = owner.reshape(-1, order="A").view(np.uint8)[start:end]
        span.flags.writeable &= self.array.flags.writeable
        return span

    def encoded(self, address: int) -> bytes:
        if self.swizzle not in _SWIZZLES:
            raise InputError(f"A tensor map has no swizzle of {self.swizzle}. Give 0, 32, 64 or 128 bytes.")
        box, steps = _inner_first(self.box), _inner_first(self.steps or [1] * self.array.ndim)
        shape = self.array.shape[::-1], self.array.strides[-2::-1], steps
        swizzle = _SWIZZLES.index(self.swizzle)
        tensor = tensor_maps.Tensor(self._data_type(), address, *shape, swizzle=swizzle, fill=int(self.fill_nan))
        if self.lower is None and self.upper is None:
            return tensor_maps.tiled(tensor, box)
        if len(box) != 2:
            raise InputError("The box of an im2col map is its pixels and its channels. Give two sizes.")
        return tensor_maps.im2col(tensor, _inner_first(self.lower or ()), _inner_first(self.upper or ()), *box)

    def _data_type(self) -> DataType:
        own = type_name(self.array.dtype)
        name = self.type or ("uint8" if own.startswith("float8") else _STAND_INS.get(own, own))
        fitting = {type.name.lower(): type for type in DataType if type.bits == 8 * self.array.itemsize}
        if name not in fitting:
            mend = f"Give it one of these types: {', '.join(fitting)}" if fitting else "Convert it with astype()"
            raise InputError(f"A tensor map cannot hold an array of {self.array.dtype} as {name}. {mend}.")
        return fitting[name]


def _inner_first(sizes: Sequence[int]) -> list[int]:
    try:
        return [operator.index(size) for size in reversed(sizes)]
    except TypeError:
        raise InputError(f"A tensor map has {sizes!r} where sizes belong. Give a whole number for each axis.") from None
