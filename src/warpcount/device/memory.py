"""A context's buffers: what kind each is, where it lies, and the doubt on what the host does with it."""

import enum
import itertools
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from warpcount.certainty.footprints import Part
from warpcount.certainty.host import HostDoubt
from warpcount.certainty.races import Races
from warpcount.certainty.ranges import ByteTaints
from warpcount.device.advice import Advice
from warpcount.engine.inputs.image import zeros_for
from warpcount.engine.inputs.memory import AddressSpace, Allocation

RESERVABLE = range(1 << 47, 1 << 48)
"""Addresses for virtual memory, which no process has for its own."""


class Kind(enum.IntEnum):
    """As `cudaMemoryType`."""

    PINNED = 1
    DEVICE = 2
    MANAGED = 3


class Origin(enum.Enum):
    ALLOCATED = enum.auto()
    VARIABLE = enum.auto()
    REGISTERED = enum.auto()
    """The client's own memory."""
    MAPPED = enum.auto()
    """Virtual memory, which lies outside the arena."""


@dataclass(eq=False)
class Buffer:
    allocation: Allocation
    kind: Kind
    origin: Origin
    flags: int = 0
    pool: int = 0
    context: int = 0
    """The handle of the one that it goes with."""
    number: int = 0
    """No other buffer of the process has had it."""
    synchronises_copies: bool = False
    advice: Advice | None = None

    @property
    def address(self) -> int:
        return self.allocation.address

    @property
    def size(self) -> int:
        return self.allocation.size

    @property
    def end(self) -> int:
        return self.allocation.address + self.allocation.size

    @property
    def data(self) -> NDArray[np.uint8]:
        assert self.allocation.host is not None
        return self.allocation.host


class Arena(Protocol):
    """Where a client wants the bytes to lie."""

    def take(self, name: str, size: int, kind: Kind, zeroed: bool) -> tuple[int | None, NDArray[np.uint8]]:
        """The device address, or None to have one picked, and the bytes."""

    def give_back(self, buffer: Buffer) -> None: ...

    def holds(self, address: int) -> bool:
        """Whether it lies where the arena hands out addresses."""


class PrivateArena:
    """For a client in this process."""

    def take(self, name: str, size: int, kind: Kind, zeroed: bool) -> tuple[None, NDArray[np.uint8]]:
        return None, zeros_for(f"The variable {name}", size)

    def give_back(self, buffer: Buffer) -> None:
        """Python frees the bytes."""

    def holds(self, address: int) -> bool:
        return False


class Memory:
    def __init__(self, arena: Arena) -> None:
        self.arena, self.address_space = arena, AddressSpace()
        self.host_doubt = HostDoubt(lambda number: self.holds(number) or self.find(number) is not None)
        self.races = Races(self.host_doubt)
        self.buffers: dict[int, Buffer] = {}
        self.provide: Callable[[tuple[Part, ...], str], None] = lambda parts, reader: None
        """To be called before anything but a launch reads those bytes."""
        self.on_overrun: Callable[[int, int], None] = lambda address, size: None
        """Told of a copy or set that is refused because it ends past its buffer."""
        self.visible: dict[ByteTaints, Buffer] = {}
        """Those that the host can read and write without a call."""
        self._mapped: set[ByteTaints] = set()
        self.used = 0
        """Bytes of device memory."""
        self._numbers = itertools.count(1)

    def holds(self, address: int) -> bool:
        """Whether it lies where only buffers can."""
        return self.arena.holds(address) or address in RESERVABLE

    def allocate(self, name: str, size: int, kind: Kind) -> Buffer:
        buffer = self._add(name, *self.arena.take(name, size, kind, zeroed=False), kind, Origin.ALLOCATED)
        self.host_doubt.allocated(buffer.allocation.taints, kind != Kind.DEVICE)
        return buffer

    def allocate_variable(self, name: str, size: int, kind: Kind) -> Buffer:
        """Zeros that the driver owns."""
        return self._add(name, *self.arena.take(name, size, kind, zeroed=True), kind, Origin.VARIABLE)

    def register(self, name: str, address: int | None, data: NDArray[np.uint8] | None, kind: Kind) -> Buffer:
        """With no data, it stands behind an unknown argument."""
        buffer = self._add(name, address, data, kind, Origin.REGISTERED)
        if kind != Kind.DEVICE:
            self.host_doubt.allocated(buffer.allocation.taints, is_visible=True)
        return buffer

    def map(self, name: str, address: int, data: NDArray[np.uint8]) -> Buffer:
        buffer = self._add(name, address, data, Kind.DEVICE, Origin.MAPPED)
        self._mapped.add(buffer.allocation.taints)
        return buffer

    def sees_all_uses_of(self, allocations: Collection[ByteTaints]) -> bool:
        """Not if the host, a texture or a second mapping could reach one with no work that names it."""
        is_exposed = any(one in self.visible or one in self._mapped for one in allocations)
        return not is_exposed and not self.address_space.textures.addresses

    def free(self, buffer: Buffer) -> None:
        self.address_space.unmap(buffer.allocation)
        self.host_doubt.freed(buffer.allocation.taints)
        del self.buffers[buffer.address]
        self.visible.pop(buffer.allocation.taints, None)
        self._mapped.discard(buffer.allocation.taints)
        self.races.freed(buffer.allocation.taints)
        self.used -= _device_bytes(buffer)
        if buffer.origin in (Origin.ALLOCATED, Origin.VARIABLE):
            self.arena.give_back(buffer)

    def find(self, address: int) -> Buffer | None:
        buffer = self.buffers.get(address)
        if buffer is None and (allocation := self.address_space.find(address)):
            buffer = self.buffers.get(allocation.address)
        return buffer

    def _add(
        self, name: str, address: int | None, data: NDArray[np.uint8] | None, kind: Kind, origin: Origin
    ) -> Buffer:
        buffer = Buffer(self.address_space.map(name, data, address), kind, origin, number=next(self._numbers))
        self.buffers[buffer.address] = buffer
        self.used += _device_bytes(buffer)
        if kind != Kind.DEVICE:
            self.visible[buffer.allocation.taints], buffer.allocation.is_seen_by_host = buffer, True
            self.host_doubt.expose(buffer.allocation.taints)
        return buffer


def _device_bytes(buffer: Buffer) -> int:
    """Virtual memory counts from when it is made, mapped or not."""
    return buffer.size if buffer.kind == Kind.DEVICE and buffer.origin != Origin.MAPPED else 0
