"""A thread that has called one of the driver's functions: its arguments, its memory and its result."""

import ctypes
import struct
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from warpcount.certainty.footprints import Part, part_of
from warpcount.certainty.moments import Moment
from warpcount.engine.execute.runner import Runner
from warpcount.engine.inputs.memory import AddressSpace
from warpcount.errors import KernelFault
from warpcount.ir.spaces import LANES, LOCAL_WINDOW, SHARED_WINDOW
from warpcount.native.layout.code import MAX_ROWS
from warpcount.native.layout.memory import EPOCH_SHIFT, SEAT_SHIFT, Cell, Region

_MAX_STRING = 1 << 20
_ARGUMENT_WORDS = 12
_OFFSET = 0xFFFFFFFF


class Caller:
    """Arguments come in R4 to R15, and those that do not fit there on the stack. The result goes in R4 and R5."""

    def __init__(self, runner: Runner, lane: int, memory: AddressSpace, stored: list[Part]) -> None:
        """What it is given in global memory is added to `stored`."""
        self.runner, self.lane, self.memory, self._stored = runner, lane, memory, stored
        self._registers = runner.registers[runner.program.rows["R", 4] :, lane]

    @property
    def number(self) -> tuple[int, int]:
        """Its block's in the grid, and its own in the block."""
        return self.runner.block.number, self.runner.warp.number * LANES + self.lane

    @property
    def moment(self) -> Moment:
        runner = self.runner
        seen = tuple(runner.warp.seen[: runner.worker.geometry.block_warps])
        block = runner.block
        return Moment(block.number, block.seat, block.first_epoch, runner.warp.number, runner.tracking.epoch, seen)

    def __str__(self) -> str:
        runner = self.runner
        thread, block = (",".join(map(str, index)) for index in (runner.thread_index(self.lane), runner.block.index))
        place = runner.program.plan.code.instructions[runner.stopped_site].place
        return f"thread ({thread}) of block ({block}), at {place}"

    def argument(self, index: int) -> int:
        """Of a function whose arguments each take a pair of registers."""
        return int(self._registers[2 * index + 1]) << 32 | int(self._registers[2 * index])

    def arguments(self, signature: str) -> Iterator[int]:
        """`signature` has a `struct` format for each, such as "Q 3I i". A structure's fields come one by one."""
        registers, used, stacked = self._registers[:_ARGUMENT_WORDS].tobytes(), 0, 0
        for layout in signature.split():
            size, alignment = struct.calcsize(layout), struct.calcsize(layout[-1])
            if (start := used + -used % alignment) + size <= len(registers):
                yield from struct.unpack_from(layout, registers, start)
                used = start + size
            else:
                start = stacked + -stacked % alignment
                top = int(self.runner.registers[self.runner.program.rows["R", 1], self.lane])
                yield from self.load((LOCAL_WINDOW << 32) + top + start, layout)
                stacked = start + size

    def give(self, value: int) -> None:
        self._registers[:2] = value & _OFFSET, value >> 32

    def trust_result(self) -> None:
        """It rests on nothing that those registers held before."""
        if self.runner.worker.policy.tracks_taints:
            self._registers[MAX_ROWS : MAX_ROWS + 2] = 0

    def bytes_from(self, address: int) -> NDArray[np.uint8]:
        """Up to the end of whatever holds the address."""
        if address >> 32 == SHARED_WINDOW:
            return self.runner.shared[address & _OFFSET :]
        if address >> 32 == LOCAL_WINDOW:
            return self.runner.local(self.lane)[address & _OFFSET :]
        allocation = self.memory.find(address)
        if allocation is None or allocation.host is None:
            return np.zeros(0, np.uint8)
        return allocation.host[address - allocation.address :]

    def string(self, address: int) -> bytes:
        contents = self.bytes_from(address)[:_MAX_STRING]
        head = contents[:256].tobytes()
        return (head if 0 in head else contents.tobytes()).partition(b"\0")[0]

    def load(self, address: int, layout: str) -> tuple[int, ...]:
        return struct.unpack(layout, self._bytes(address, struct.calcsize(layout)).tobytes())

    def store(self, address: int, layout: str, *values: int) -> None:
        """As if the thread itself had written trusted values."""
        data = np.frombuffer(struct.pack(layout, *values), np.uint8)
        target, runner = self._bytes(address, data.size), self.runner
        if not target.flags.writeable:
            raise KernelFault(f"Read-only memory: the device runtime is to write {address:#x} for {self}.", "address")
        target[:] = data
        region = runner.block.shared if address >> 32 == SHARED_WINDOW else runner.block.local
        if allocation := self.memory.find(address):
            row = self.memory.row_of(allocation)
            region = Region.from_address(runner.worker.memory.regions + row * ctypes.sizeof(Region))
            start = address - allocation.address
            allocation.taints.set(start, start + data.size, 0)
            self._stored.append(part_of(allocation.taints, np.array([[start, start + data.size]])))
        offset = target.ctypes.data - region.host
        stamp = runner.tracking.epoch << EPOCH_SHIFT | runner.block.seat << SEAT_SHIFT | runner.warp.number
        for byte in range(offset, offset + data.size, 1 << region.cell_shift) if region.cells else ():
            cell = Cell.from_address(region.cells + (byte >> region.cell_shift) * ctypes.sizeof(Cell))
            cell.writer, cell.taint, cell.is_written = stamp, 0, True

    def _bytes(self, address: int, size: int) -> NDArray[np.uint8]:
        found = self.bytes_from(address)[:size]
        if found.size < size:
            raise KernelFault(
                f"Out of bounds: the device runtime is given {size:,} bytes at {address:#x} by {self}.", "address"
            )
        return found
