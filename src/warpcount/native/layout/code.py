"""Threaded code, and the registers that it works on."""

from ctypes import Structure, c_int64, c_uint32
from enum import IntEnum
from typing import Annotated

from warpcount.ir.spaces import LANES
from warpcount.native.layout.declare import S32, S64, U32, U64, Array, Pointer, record

ALL_LANES = 0xFFFFFFFF
ROW = 4 * LANES
"""Bytes in one register of a warp. A predicate takes a row too, and keeps its mask in the first word."""
MAX_ROWS = 1024
TAINT_OFFSET = MAX_ROWS * ROW
"""A register's taint lies this many bytes after it."""
SLOTS = 17
INSTRUCTION_BYTES = 16
FUNCTION_WINDOW = 0x7F000000
"""A pointer to the module's n-th function is this plus n instructions."""


class Count(IntEnum):
    """The counters of an op. In an op that emits an event they are the observer's to use."""

    EXECUTIONS = 0
    """By a warp, or by a split of one."""
    LANES = 1
    PREDICATED_ON = 2
    DIVERGENT = 3
    REPLAYS = 4
    TAKEN = 5
    POLLING_REPLAYS = 6
    """Those of the replays that other lanes' failed tries have caused."""


COUNTERS = len(Count)


class Special(IntEnum):
    """The special registers that the scheduler fills."""

    TID_X = 0
    TID_Y = 1
    TID_Z = 2
    CTAID_X = 3
    CTAID_Y = 4
    CTAID_Z = 5
    WARP = 6
    RANK = 7


@record
class Window(Structure):
    """Device addresses that an op has been allowed to touch, and may touch again with no further check."""

    start: U64
    span: U64
    host: Annotated[int, Pointer("uint8_t")]
    last_read: U64  # the host address of the op's last load, from which it guesses the next


@record
class Op(Structure):
    """One step of threaded code. Each worker has its own copy of all of them."""

    handler: Annotated[int, Pointer("Handler")]
    slots: Annotated[Array, c_uint32 * SLOTS]
    site: U32  # the instruction's index in the kernel
    target: S32  # where it jumps to, in ops from this one
    length: U32  # the instructions that it counts, if it ends a run of them
    window: Window
    counts: Annotated[Array, c_int64 * COUNTERS]


@record
class Breaks(Structure):
    """The lanes whose address a load has been seen not to derive from that of the lane before."""

    of_same: U32  # by repeating it
    of_following: U32  # by going on from it


@record
class Code(Structure):
    """A linked kernel."""

    ops: Annotated[int, Pointer("Op")]
    op_count: S64
    addresses: Annotated[int, Pointer("const uint64_t")]  # of each instruction
    site_count: S64
    entries: Annotated[int, Pointer("const int32_t")]  # by address / 16, the op where a basic block starts, or -1
    entry_count: U64
    functions: Annotated[int, Pointer("const int32_t")]  # the op of each of the module's, or -1 for the driver's
    function_count: U64
    writers: Annotated[int, Pointer("const uint8_t")]  # the number under which each instruction's writes are logged
    steering: Annotated[int, Pointer("const uint8_t")]  # by instruction, or null if the kernel has no waits
    breaks: Annotated[int, Pointer("Breaks")]  # by instruction, for all workers. Only speed rests on them
    register_rows: S64
    initial_taints: Annotated[int, Pointer("const uint32_t")]  # of each row
    special_rows: Annotated[Array, c_int64 * len(Special)]  # or -1 where the kernel does not read it
