"""Lays Python values out as a kernel's parameters, and maps the arrays among them into device memory."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.lib.array_utils import byte_bounds
from numpy.typing import NDArray

from warpcount.api.tensor_maps import TensorMap
from warpcount.certainty import arrays as doubt_on_arrays
from warpcount.certainty.ranges import ByteTaints
from warpcount.certainty.variables import with_mistyped_buffer
from warpcount.code.model import KernelCode
from warpcount.code.signature import ParameterType, parameter_types
from warpcount.device.memory import Buffer, Kind, Memory
from warpcount.engine.inputs.launch import Argument
from warpcount.engine.inputs.limits import check_addressable, check_fits
from warpcount.errors import InputError
from warpcount.results.launch import LaunchResult
from warpcount.results.names import demangle
from warpcount.results.words import plural

KernelArgument = NDArray[Any] | np.generic | int | float | bytes | TensorMap | None

_POINTER = 8


class BoundArguments:
    def __init__(self, code: KernelCode, args: Sequence[KernelArgument], memory: Memory) -> None:
        self._code, self._memory = code, memory
        self._buffers: list[Buffer] = []
        self._mapped: list[tuple[NDArray[Any], ByteTaints, int]] = []
        """Each array, with the taints of its buffer and its offset in that."""
        self._copies: list[tuple[NDArray[Any], NDArray[Any]]] = []
        if code.parameters is not None and len(args) != len(code.parameters):
            wanted = len(code.parameters) - (len(code.needs.scratch) if code.needs else 0)
            raise self._misfit(f"takes {plural(wanted, 'argument')}, not {len(args)}")
        self._args = args
        types = parameter_types(code.name)
        self._types: Sequence[ParameterType | None] = types if len(types) == len(args) else [None] * len(args)

    def __enter__(self) -> Self:
        try:
            self.parameters, self.places = self._lay_out()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *error: object) -> None:
        for buffer in self._buffers:
            self._memory.free(buffer)

    def write_back(self) -> None:
        for original, copy in self._copies:
            if original.flags.writeable:
                original[...] = copy
        for mapped in self._mapped:
            doubt_on_arrays.keep(*mapped)

    def held_against_signature(self, result: LaunchResult) -> LaunchResult:
        """Bytes and records may stand for anything, a pointer to bytes takes anything, and signs do not matter."""
        for index, (arg, named) in enumerate(zip(self._args, self._types, strict=True)):
            if isinstance(arg, np.ndarray) and named and named.element and min(arg.itemsize, named.element.size) > 1:
                declared = np.dtype(f"{'f' if named.element.kind == 'real' else 'i'}{named.element.size}")
                given = arg.real.dtype
                if given.kind != "V" and (given.kind.replace("u", "i"), given.itemsize) != (
                    declared.kind,
                    declared.itemsize,
                ):
                    result = with_mistyped_buffer(result, index, arg, declared)
        return result

    def _lay_out(self) -> tuple[bytes, tuple[Argument, ...]]:
        addresses = self._map_arrays()
        parameters, arguments = bytearray(), []
        for index, arg in enumerate(self._args):
            declared = None if self._code.parameters is None else self._code.parameters[index]
            value = arg.encoded(int(addresses[index])) if isinstance(arg, TensorMap) else addresses.get(index, arg)
            data = self._encode(index, value, declared.size if declared else None)
            if isinstance(arg, TensorMap) and not declared:
                raise InputError("A listing does not say where a tensor map lies. Give the cubin or source.")
            offset = declared.offset if declared else len(parameters) + -len(parameters) % _alignment(arg, len(data))
            parameters = parameters.ljust(offset + len(data), b"\0")
            parameters[offset : offset + len(data)] = data
            arguments.append(Argument(offset, len(data), known=arg is not None))
        return bytes(parameters), tuple(arguments)

    def _map_arrays(self) -> dict[int, np.uint64]:
        """Arrays that overlap on the host share one buffer, and so overlap on the device."""
        held = (arg.buffer if isinstance(arg, TensorMap) else arg for arg in self._args)
        given = {index: arg for index, arg in enumerate(held) if isinstance(arg, np.ndarray)}
        arrays = {index: self._contiguous(index, array) for index, array in given.items()}
        overlapping: list[list[int]] = []
        end = 0
        for index in sorted(arrays, key=lambda index: byte_bounds(arrays[index])):
            low, high = byte_bounds(arrays[index])
            if low >= end or not overlapping:
                overlapping.append([])
            overlapping[-1].append(index)
            end = max(end, high)
        addresses: dict[int, np.uint64] = {}
        for group in sorted(overlapping, key=min):
            members = [arrays[index].reshape(-1).view(np.uint8) for index in group]
            start, end = byte_bounds(members[0])[0], max(byte_bounds(member)[1] for member in members)
            writable = all(member.flags.writeable for member in members)
            whole = np.lib.stride_tricks.as_strided(members[0], (end - start,), (1,), writeable=writable)
            buffer = self._map(min(group), whole)
            for index in group:
                offset = byte_bounds(arrays[index])[0] - start
                addresses[index] = np.uint64(buffer.address + offset)
                self._mapped.append((given[index], buffer.allocation.taints, offset))
                doubt_on_arrays.recall(*self._mapped[-1])
        return addresses

    def _contiguous(self, index: int, array: NDArray[Any]) -> NDArray[Any]:
        if array.dtype.hasobject or not array.dtype.isnative:
            raise InputError(
                f"Argument {index} has the type {array.dtype}, which no GPU reads. Convert it with astype()."
            )
        check_addressable(f"Argument {index}", array.nbytes)
        if array.flags.c_contiguous:
            return array
        if array.flags.f_contiguous:
            return array.T
        check_fits(f"The contiguous copy of argument {index}", array.nbytes)
        self._copies.append((array, np.ascontiguousarray(array)))
        return self._copies[-1][1]

    def _map(self, index: int, host: NDArray[np.uint8] | None) -> Buffer:
        self._buffers.append(self._memory.register(f"argument {index}", None, host, Kind.DEVICE))
        return self._buffers[-1]

    def _encode(self, index: int, arg: KernelArgument, size: int | None) -> bytes:
        named = self._types[index]
        if named and not isinstance(arg, np.generic | bytes):
            size = size or named.size
            if isinstance(arg, float) and named.kind != "real":
                raise self._misfit(f"takes no real number as argument {index}. Write it as an integer, not {arg}")
            if isinstance(arg, int) and named.kind == "real" and arg.bit_length() <= 64:
                arg = float(arg)
        if arg is None:
            size = size or _POINTER
            return self._map(index, None).address.to_bytes(size, "little") if size == _POINTER else bytes(size)
        if isinstance(arg, np.generic | bytes):
            data = arg if isinstance(arg, bytes) else arg.tobytes()
        elif isinstance(arg, int | float):
            size = size or (8 if isinstance(arg, int) and not -(2**31) <= arg < 2**32 else 4)
            data = number_bytes(arg, size) or b""
            if not data:
                raise self._misfit(f"takes {size} bytes as argument {index}, too few for {arg}")
        else:
            raise InputError(
                f"Argument {index} is a {type(arg).__name__}. "
                "Give a NumPy array or scalar, a CPU tensor, a number, bytes, a TensorMap or None."
            )
        if size not in (None, len(data)):
            given = "a buffer" if isinstance(self._args[index], np.ndarray) else f"{len(data)} bytes"
            raise self._misfit(f"takes {size} bytes as argument {index}, not {given}")
        return data

    def _misfit(self, problem: str) -> InputError:
        sizes = ", ".join(str(parameter.size) for parameter in self._code.parameters or ())
        return InputError(
            f"{demangle(self._code.name)} {problem}." + f" Its parameters have {sizes} bytes." * bool(sizes)
        )


def number_bytes(number: float, size: int) -> bytes | None:
    """None for an integer that does not fit."""
    if isinstance(number, int):
        return (number % 256**size).to_bytes(size, "little") if -(256**size) // 2 <= number < 256**size else None
    return np.array(number, f"f{size if size in (2, 8) else 4}").tobytes()


def _alignment(arg: KernelArgument, size: int) -> int:
    return (
        arg.dtype.alignment if isinstance(arg, np.generic) and arg.dtype.fields else max(min(size & -size, _POINTER), 1)
    )
