"""Global memory as one launch sees it."""

import ctypes
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from warpcount.certainty.footprints import Part, part_of
from warpcount.certainty.moments import Accesses
from warpcount.dataflow.slicing import Place
from warpcount.engine.inputs.limits import check_fits
from warpcount.engine.inputs.memory import AddressSpace, Allocation, Array, lazy_zeros, region_of
from warpcount.ir.spaces import Space
from warpcount.native import library
from warpcount.native.layout.memory import Cell, Region
from warpcount.native.layout.speculation import CLAIMED_LINE

_ANYWHERE = Place(Space.GLOBAL)
_FEW_RUNS = 16
_CELL, _REGION = np.dtype(Cell), np.dtype(Region)
_NO_TABLE = np.zeros(1, _REGION)


@cache
def _native(symbol: str, arguments: int) -> Any:
    return ctypes.CFUNCTYPE(ctypes.c_uint64, *[ctypes.c_uint64] * arguments)(library.address_of(symbol))


def allocations_at(places: Iterable[Place], named: list[Array], memory: AddressSpace) -> list[Allocation]:
    """`named` are those that the launch has pointers to, by their numbers in its signature."""
    if _ANYWHERE in places:
        return memory.allocations
    return [named[place.buffer].allocation for place in places if place.buffer is not None]


def holds_taints(places: Iterable[Place], named: list[Array], memory: AddressSpace) -> bool:
    if not memory.tainted or _ANYWHERE in places:
        return bool(memory.tainted)
    parts = (named[place.buffer].part for place in places if place.buffer is not None)
    return any(any(part.taints.within(*part.bounds)) for part in parts if not part.taints.is_clean)


def _put_back(originals: Mapping[Allocation, NDArray[np.uint8]]) -> None:
    for allocation, original in originals.items():
        allocation.host = original


class Regions:
    def __init__(self, memory: AddressSpace, named: list[Array]) -> None:
        self._memory, self.named = memory, named
        self._cells: list[NDArray[Any]] = []
        self._claims: list[NDArray[np.uint8]] = []
        self._lent, self._revision = self._memory.lend_table(), self._memory.revision
        self._all = self._lent.allocations
        self.table = self._room = np.frombuffer(self._lent.rows, _REGION)
        self._changed: list[int] | None = []
        """The rows that Python has changed, or None for any."""

    def give_back(self) -> None:
        """Lets the next launch have the table. Its logs must have been freed."""
        rows = None if self._changed is None else self._changed + self._used()
        self.table = self._room = _NO_TABLE
        if rows is not None:
            self._memory.take_back(self._lent, self._revision, rows)

    @property
    def address(self) -> int:
        return ctypes.addressof(ctypes.c_char.from_buffer(self.table.data))  # much quicker than `table.ctypes`

    def at(self, places: set[Place]) -> list[Allocation]:
        return allocations_at(places, self.named, self._memory)

    def protect(self, written: set[Place], cleanup: ExitStack) -> None:
        """Writes go to copies. The rest is read-only, so that no error in the analysis can change a caller's array."""
        originals = {each: each.host for each in self.at(written) if each.host is not None}
        cleanup.callback(_put_back, originals)
        self.table["is_writable"], self._changed = False, None
        rows, addresses = [], []
        for allocation, original in originals.items():
            check_fits(f"The copy of {allocation.name}", allocation.size)
            allocation.host = copy = original.copy()
            rows.append(self._memory.row_of(allocation))
            addresses.append(copy.ctypes.data)
        self.table["host"][rows], self.table["is_writable"][rows] = addresses, True

    def track(self, watched: set[Place], cell_shift: int) -> None:
        if _ANYWHERE in watched:  # at once, since malloc can leave thousands
            table, rows = self.table, self.table["host"].nonzero()[0]
            sizes = -(-table["span"][rows].astype(np.int64) >> cell_shift) * _CELL.itemsize
            cells = lazy_zeros(int(sizes.sum()))
            table["cells"][rows], table["cell_shift"][rows] = cells.ctypes.data + sizes.cumsum() - sizes, cell_shift
            self._cells.append(cells)
            self._changed = None
            return
        for allocation in dict.fromkeys(self.at(watched)):
            if allocation.host is not None:
                row = self._memory.row_of(allocation)
                self._give_cells(self.table[row], cell_shift)
                if self._changed is not None:
                    self._changed.append(row)

    def claim(self, claimed: list[Allocation], unit_shift: int) -> None:
        for allocation in claimed:
            row, lines = self._memory.row_of(allocation), allocation.size // CLAIMED_LINE + 1
            self._claims.append(lazy_zeros(4 * lines * (1 + (CLAIMED_LINE >> unit_shift))))
            self.table["claims"][row] = self._claims[-1].ctypes.data
            if self._changed is not None:
                self._changed.append(row)

    def has_unclaimed_updates(self) -> bool:
        """Whether the launch has both read and written a region in which it made no claims."""
        table = self.table[self._rows_with("is_written")]
        return bool((table["is_read"] & (table["claims"] == 0)).any())

    def add(self, allocation: Allocation, cell_shift: int | None, is_blank: bool) -> None:
        """One that a kernel has just made, which lies above all the others. With a shift, it is tracked."""
        self._all.append(allocation)
        self._changed = None
        rows = len(self.table)
        if rows >= len(self._room):
            self._room = np.zeros(2 * rows, self.table.dtype)
            self._room[:rows] = self.table
        self.table = self._room[: rows + 1]
        self.table[rows:].view(np.uint8)[:] = np.frombuffer(region_of(allocation), np.uint8)
        if cell_shift is not None:
            self._give_cells(self.table[-1], cell_shift)
            self.table["begins_blank"][-1] = is_blank

    def find_periods(self, read: set[Place]) -> None:
        self._changed = None
        for allocation in self.at(read):
            self.table["period"][self._memory.row_of(allocation)] = allocation.taints.is_clean and allocation.period()

    def written(self) -> list[tuple[Allocation, int]]:
        """Each with its row in the table."""
        return [(self._all[row - 1], row) for row in self._rows_with("is_written")]

    def used(self) -> list[Allocation]:
        return [self._all[row - 1] for row in self._used()]

    def parts(self, flag: str, log: str | None) -> tuple[Part, ...]:
        """Of the regions that have this flag. Without a log, each is whole."""
        rows = self._rows_with(flag)
        if log is None:
            return tuple([self._all[row - 1].whole for row in rows])
        return tuple(part_of(self._all[row - 1].taints, self.logged_runs(row, log)) for row in rows)

    def accesses(self, cell_shift: int) -> Accesses:
        table, found = self.table, {}
        for row in ((table["is_read"] | table["is_written"]).astype(bool) & (table["cells"] > 0)).nonzero()[0]:
            size = -(-int(table["span"][row]) >> cell_shift) * _CELL.itemsize
            cells = (ctypes.c_uint8 * size).from_address(int(table["cells"][row]))
            found[self._all[row - 1].taints] = np.frombuffer(memoryview(cells), _CELL)
        return Accesses(found, cell_shift, self._cells)

    def logged_runs(self, row: int, which: str = "log") -> NDArray[np.int64] | None:
        """Rows of start, end and writer, or None if the log is incomplete."""
        region = self.address + row * ctypes.sizeof(Region)
        log = getattr(Region.from_address(region), which)
        if log.is_incomplete:
            return None
        runs = np.empty((_FEW_RUNS, 3), np.int64)
        count = _native("collect_writes", 4)(region, ctypes.addressof(log), runs.ctypes.data, len(runs))
        if count > len(runs):
            runs = np.empty((count, 3), np.int64)
            _native("collect_writes", 4)(region, ctypes.addressof(log), runs.ctypes.data, len(runs))
        return runs[:count]

    def can_undo(self) -> bool:
        return not self.table["log"]["is_incomplete"][self._used()].any()

    def free_logs(self, undoes: bool = False) -> None:
        is_lost = undoes and not self.can_undo()
        _native("free_write_logs", 2)(self.address, undoes)
        if is_lost:
            raise MemoryError

    def _used(self) -> list[int]:
        following, rows, row = self.table["next_used"].item, [], 0
        while row := following(row):
            rows.append(row)
        return rows

    def _rows_with(self, flag: str) -> list[int]:
        return sorted(filter(self.table[flag].item, self._used()))

    def _give_cells(self, region: np.void, shift: int) -> None:
        self._cells.append(lazy_zeros(-(-int(region["span"]) >> shift) * _CELL.itemsize))
        region["cells"], region["cell_shift"] = self._cells[-1].ctypes.data, shift
