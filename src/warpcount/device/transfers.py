"""Copies and sets, in one to three dimensions."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from warpcount.certainty.copies import Rows
from warpcount.certainty.footprints import Footprint
from warpcount.device.errors import CudaError, Status, require
from warpcount.device.memory import Buffer, Memory, Origin


class Extent(NamedTuple):
    width: int
    """In bytes."""
    height: int = 1
    depth: int = 1

    @property
    def size(self) -> int:
        return self.width * self.height * self.depth


class Pitched(NamedTuple):
    address: int
    pitch: int = 0
    layer_pitch: int = 0

    def starts(self, extent: Extent) -> Iterator[int]:
        """Each row's address."""
        for layer, row in np.ndindex(extent.depth, extent.height):
            yield self.address + layer * self.layer_pitch + row * self.pitch


class Side(NamedTuple):
    """One side of a transfer, checked."""

    place: Pitched
    buffer: Buffer | None
    """None for the client's ordinary memory."""

    @property
    def is_virtual(self) -> bool:
        return self.buffer is not None and self.buffer.origin == Origin.MAPPED

    def rows(self, extent: Extent) -> Rows | None:
        place, buffer = self
        return Rows(buffer.allocation.taints, place.address - buffer.address, *extent, *place[1:]) if buffer else None


class Client(Protocol):
    """Its memory may lie in another process, which moves the bytes when it gets to them."""

    def copy_rows(self, to: int, source: int, width: int, rows: int, to_pitch: int, source_pitch: int) -> None: ...
    def load(self, address: int, size: int) -> bytes: ...
    def store(self, address: int, data: bytes) -> None: ...
    def catch_up(self) -> None: ...


def side(memory: Memory, place: Pitched, extent: Extent, on_device: bool) -> Side:
    buffer = memory.find(place.address)
    if buffer is None:
        require(place.address and not on_device and not memory.holds(place.address))
    else:
        span = (extent.depth - 1) * place.layer_pitch + (extent.height - 1) * place.pitch + extent.width
        if place.address + span > buffer.end:
            memory.on_overrun(place.address, span)
            raise CudaError(Status.INVALID_VALUE)
    return Side(place, buffer)


def copy(memory: Memory, client: Client, target: Side, source: Side, extent: Extent) -> None:
    target, source = _as_mapped_now(memory, target, extent), _as_mapped_now(memory, source, extent)
    to, origin = target.place, source.place
    written, read = target.rows(extent), source.rows(extent)
    reads, writes = ((rows.part,) if rows else () for rows in (read, written))
    memory.provide(reads, "a copy")
    if target.is_virtual or source.is_virtual:
        for start, row in zip(to.starts(extent), origin.starts(extent), strict=True):
            _write(client, target.buffer, start, _read(client, source.buffer, row, extent.width))
    else:
        for layer in range(extent.depth):
            starts = (place.address + layer * place.layer_pitch for place in (to, origin))
            client.copy_rows(next(starts), next(starts), extent.width, extent.height, to.pitch, origin.pitch)

    def contents() -> bytes:
        assert source.buffer
        client.catch_up()
        return source.buffer.data[origin.address - source.buffer.address :][: extent.size].tobytes()

    memory.host_doubt.copied(written, read, contents)
    memory.races.touch("a copy", Footprint(reads, writes, reaches_host=written is None, leaves_host=read is None))


def fill(memory: Memory, client: Client, target: Side, value: int, extent: Extent, element: int = 1) -> None:
    """With the value's low bytes, as many as an `element` has: 1, 2, 4 or 8."""
    target, value = _as_mapped_now(memory, target, extent), value % 256**element
    (to, buffer), rows, count = target, target.rows(extent), extent.width // element
    assert buffer and rows
    if buffer.origin == Origin.REGISTERED:
        for start in to.starts(extent):
            client.store(start, value.to_bytes(element, "little") * count)
    else:
        require(buffer.data.flags.writeable)
        client.catch_up()
        shape, strides = (extent.depth, extent.height, count), (to.layer_pitch, to.pitch, element)
        np.ndarray(shape, f"u{element}", buffer.data, rows.offset, strides).fill(value)
    memory.host_doubt.filled(rows)
    memory.races.touch("a memset", Footprint(writes=(rows.part,)))


def peek(memory: Memory, client: Client, address: int, size: int) -> bytes:
    """For a decision that the device takes itself. The host learns nothing."""
    source = side(memory, Pitched(address), Extent(size), True)
    memory.provide((rows.part,) if (rows := source.rows(Extent(size))) else (), "a stream's wait")
    return bytes(_read(client, source.buffer, address, size))


def _as_mapped_now(memory: Memory, checked: Side, extent: Extent) -> Side:
    """Virtual memory may have been mapped anew since a graph's copy or set was checked."""
    return side(memory, checked.place, extent, on_device=True) if checked.is_virtual else checked


def _read(client: Client, buffer: Buffer | None, address: int, size: int) -> NDArray[np.uint8]:
    client.catch_up()
    if buffer is None or buffer.origin == Origin.REGISTERED:
        return np.frombuffer(client.load(address, size), np.uint8)
    return buffer.data[address - buffer.address :][:size]


def _write(client: Client, buffer: Buffer | None, address: int, data: NDArray[np.uint8]) -> None:
    if buffer is None or buffer.origin == Origin.REGISTERED:
        client.store(address, data.tobytes())
    else:
        require(buffer.data.flags.writeable)
        buffer.data[address - buffer.address :][: data.size] = data
