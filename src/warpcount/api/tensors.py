"""PyTorch's CPU tensors as NumPy arrays over the same memory. PyTorch itself is never imported."""

import ctypes
import weakref
from typing import Any

import numpy as np
from numpy.typing import NDArray

from warpcount.errors import InputError

_owners: dict[int, NDArray[Any]] = {}
"""One array for each storage, because the doubt that a launch leaves lasts as long as that array does."""


def opaque_type(name: str, size: int) -> np.dtype[Any]:
    """For a type that NumPy lacks: a record whose one field has the type's name and holds its bits."""
    return np.dtype([(name, f"u{size}")])


BFLOAT16 = opaque_type("bfloat16", 2)


def type_name(dtype: np.dtype[Any]) -> str:
    return dtype.names[0] if dtype.names and len(dtype.names) == 1 else dtype.name


def is_tensor(value: object) -> bool:
    return any(kind.__name__ == "Tensor" and kind.__module__ == "torch" for kind in type(value).__mro__)


def as_buffer(value: Any) -> Any:
    """A tensor gives what a kernel's pointer to it would reach. Other values stay as they are."""
    if not is_tensor(value):
        is_foreign = hasattr(value, "__dlpack__") and not isinstance(value, np.ndarray)
        return _from_dlpack(value) if is_foreign else value
    if value.device.type == "meta":
        return None
    array = as_array(value)
    if array.flags.c_contiguous:
        return array
    span = 1 + sum((size - 1) * stride for size, stride in zip(value.shape, value.stride(), strict=True))
    return _owner_of(value)[value.storage_offset() :][:span]


def as_array(tensor: Any) -> NDArray[Any]:
    """With the tensor's shape and strides."""
    if tensor.device.type != "cpu":
        raise InputError(f"A tensor is on {tensor.device}, and arguments must be on the CPU. Pass tensor.cpu().")
    if str(tensor.layout) != "torch.strided" or tensor.is_conj() or tensor.is_neg():
        raise InputError("A tensor is sparse or lazily conjugated. Pass to_dense() or resolve_conj() of it.")
    if not tensor.numel():
        return np.zeros(tuple(tensor.shape), _dtype_of(tensor))
    owner = _owner_of(tensor)
    strides = [stride * owner.itemsize for stride in tensor.stride()]
    return np.ndarray(tuple(tensor.shape), owner.dtype, owner, tensor.storage_offset() * owner.itemsize, strides)


def _dtype_of(tensor: Any) -> np.dtype[Any]:
    name = str(tensor.dtype).removeprefix("torch.")
    return np.dtype(name) if name in np.sctypeDict else opaque_type(name, tensor.element_size())


def _owner_of(tensor: Any) -> NDArray[Any]:
    storage, dtype = tensor.untyped_storage(), _dtype_of(tensor)
    address, size = storage.data_ptr(), storage.nbytes()
    owner = _owners.get(id(storage))
    if owner is None:
        weakref.finalize(storage, _owners.pop, id(storage), None)
    if owner is None or owner.ctypes.data != address or owner.size != size // owner.itemsize:
        memory = (ctypes.c_uint8 * size).from_address(address)
        owner = _owners[id(storage)] = np.frombuffer(memory, dtype, size // dtype.itemsize)
    return owner.view(np.uint8)[: owner.nbytes - owner.nbytes % dtype.itemsize].view(dtype)


def _from_dlpack(value: Any) -> NDArray[Any]:
    try:
        return np.from_dlpack(value)
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(f"Cannot use a {type(value).__name__} as a buffer ({error}). Give a NumPy array.") from error
