"""Global memory: the host arrays that kernels may touch, and where they appear."""

import ctypes
import mmap
import os
from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from warpcount.certainty.footprints import Part
from warpcount.certainty.ranges import ByteTaints
from warpcount.certainty.suballocations import Suballocations
from warpcount.engine.inputs.limits import check_readable
from warpcount.engine.inputs.textures import TextureTable
from warpcount.native.layout.memory import Region

SPACING = 1 << 40
"""Between the addresses that `map` picks, so that no 32-bit index leads from one buffer into the next."""
_FIRST_ADDRESS = 1 << 48
_PIECE = 1 << 18
_LEAST_MAPPED = 1 << 17
_NO_RESERVE, _FIXED = 0x4000, 0x10
_LEAST_TILE = 1 << 20
_MOST_TILES = 1 << 12
_REGION = np.dtype(Region)
DEFAULT_HEAP = 8 << 20


@dataclass(eq=False)
class Allocation:
    name: str
    address: int
    size: int
    host: NDArray[np.uint8] | None
    """None for the buffer behind an unknown argument."""
    taints: ByteTaints
    is_seen_by_host: bool = False
    """A program's other threads may use it while a launch runs."""

    @cached_property
    def whole(self) -> Part:
        return Part(self.taints)

    @cached_property
    def suballocations(self) -> Suballocations:
        return Suballocations(self.taints)

    def array_at(self, address: int) -> "Array":
        return Array(self, self.suballocations.at(address - self.address) if self.suballocations else self.whole)

    def period(self) -> int:
        """The size of the one value that fills it, or 0 if none of up to 8 bytes does."""
        if self.host is None or not self.size:
            return 0
        check_readable(self.name, self.size)
        piece = np.resize(self.host[:8], min(self.size, _PIECE))
        pieces = (self.host[at : at + _PIECE] for at in range(0, self.size, _PIECE))
        if not all(np.array_equal(part, piece[: part.size]) for part in pieces):
            return 0
        return next(size for size in (1, 2, 4, 8) if np.array_equal(piece[size:16], piece[:16][:-size]))

    def is_all_zeros(self) -> bool:
        return self.host is not None and not self.host[:8].any() and self.period() == 1


class Array(NamedTuple):
    """What a pointer leads to: an allocation, or one of the arrays that a framework has cut out of it."""

    allocation: Allocation
    part: Part


def lazy_zeros(size: int) -> NDArray[np.uint8]:
    """Zeros that take no memory until they are written, however many they are."""
    if size < _LEAST_MAPPED:
        return np.zeros(size, np.uint8)
    return np.frombuffer(mmap.mmap(-1, size, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | _NO_RESERVE), np.uint8)


def lazy_filled(size: int, pattern: bytes) -> NDArray[np.uint8]:
    """The same for another value, whose size divides a page: one tile of it is mapped over and over."""
    if size <= _LEAST_TILE:
        return np.frombuffer(bytearray(pattern * (size // len(pattern))), np.uint8)
    tile = max(_LEAST_TILE, 1 << (size // _MOST_TILES).bit_length())
    whole, file = lazy_zeros(size), os.memfd_create("warpcount")
    place = ctypes.CDLL(None).mmap
    place.restype, place.argtypes = (
        ctypes.c_void_p,
        (ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_long),
    )
    access, flags = mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_PRIVATE | _FIXED | _NO_RESERVE
    with open(file, "wb") as stream:
        stream.write(pattern * (tile // len(pattern)))
        stream.flush()
        for start in range(0, size, tile):
            address = whole.ctypes.data + start
            if place(address, min(tile, size - start), access, flags, file, 0) != address:
                raise MemoryError
    return whole


class RegionTable:
    """The allocations by address, and their regions as the native runtime reads them, after an empty one."""

    def __init__(self, allocations: list[Allocation], rows: bytearray) -> None:
        self.allocations, self.rows = allocations, rows

    def splice(self, row: int, count: int, allocations: list[Allocation]) -> None:
        """These take the place of so many rows."""
        self.rows[row * _REGION.itemsize : (row + count) * _REGION.itemsize] = b"".join(map(region_of, allocations))
        self.allocations[row - 1 : row - 1 + count] = allocations


class AddressSpace:
    def __init__(self) -> None:
        self.allocations: list[Allocation] = []
        """By address."""
        self._addresses: list[int] = []
        self._table = RegionTable(self.allocations, bytearray(Region()))
        self._spare: RegionTable | None = None
        """A copy for the next launch, which then costs the same however many allocations there are."""
        self.revision = 0
        """It grows whenever an allocation comes, goes or moves."""
        self.tainted: set[ByteTaints] = set()
        """Of the allocations that hold doubtful or unwritten bytes."""
        self.freed: deque[tuple[str, range]] = deque(maxlen=0)
        """The names and addresses of the last few, for a client that keeps those addresses unused."""
        self.heap: set[Allocation] = set()
        """What kernels got from malloc."""
        self.conditions: set[Allocation] = set()
        """The values of graphs' conditional handles. A handle is the address of one."""
        self.textures = TextureTable()
        self.heap_used, self.heap_limit = 0, DEFAULT_HEAP

    def map(self, name: str, host: NDArray[np.uint8] | None, address: int | None = None) -> Allocation:
        """Leave gaps between addresses: a pointer just past one buffer must not be taken for the next."""
        address = self.free_address() if address is None else address
        size = SPACING // 2 if host is None else host.size
        allocation = Allocation(name, address, size, host, ByteTaints(size, self.tainted))
        self._insert(allocation)
        return allocation

    def free_address(self) -> int:
        """Above all the allocations."""
        return max(self._addresses[-1] // SPACING * SPACING + SPACING if self._addresses else 0, _FIRST_ADDRESS)

    def move(self, allocation: Allocation, address: int) -> None:
        self._remove(allocation)
        allocation.address = address
        self._insert(allocation)

    def unmap(self, allocation: Allocation) -> None:
        self._remove(allocation)
        self.tainted.discard(allocation.taints)
        self.freed.appendleft((allocation.name, range(allocation.address, allocation.address + allocation.size)))

    def find(self, address: int, slack: int = 0) -> Allocation | None:
        """The allocation that holds the address, or else ends fewer than `slack` bytes before it."""
        index = bisect_right(self._addresses, address) - 1
        inside = index >= 0 and address < self._addresses[index] + self.allocations[index].size + slack
        return self.allocations[index] if inside else None

    def nearest(self, address: int) -> Allocation | None:
        def distance(allocation: Allocation) -> int:
            return max(allocation.address - address, address - allocation.address - allocation.size)

        return min(self.allocations, key=distance, default=None)

    def row_of(self, allocation: Allocation) -> int:
        return bisect_left(self._addresses, allocation.address) + 1

    def lend_table(self) -> RegionTable:
        """A copy for one launch."""
        spare, self._spare = self._spare, None
        return spare or RegionTable(self.allocations.copy(), self._table.rows.copy())

    def take_back(self, table: RegionTable, revision: int, changed: Iterable[int]) -> None:
        """It was lent at this revision, and differs only in these rows and the first."""
        if revision == self.revision:
            for row in (0, *changed):
                place = slice(row * _REGION.itemsize, (row + 1) * _REGION.itemsize)
                table.rows[place] = self._table.rows[place]
            self._spare = table

    def _insert(self, allocation: Allocation) -> None:
        row = self.row_of(allocation)
        self._addresses.insert(row - 1, allocation.address)
        self._splice(row, 0, [allocation])

    def _remove(self, allocation: Allocation) -> None:
        row = self.row_of(allocation)
        del self._addresses[row - 1]
        self._splice(row, 1, [])

    def _splice(self, row: int, count: int, allocations: list[Allocation]) -> None:
        self.revision += 1
        self._table.splice(row, count, allocations)
        try:
            if self._spare:
                self._spare.splice(row, count, allocations)
        except BufferError:  # something still looks at its rows, so they cannot move
            self._spare = None


def region_of(allocation: Allocation) -> bytes:
    host = allocation.host
    pointer, writable = (0, False) if host is None else (host.ctypes.data, host.flags.writeable)
    return bytes(Region(allocation.address, allocation.size, pointer, allocation.taints.address, is_writable=writable))
