"""What the checker in native/checks is given, and what it finds."""

from ctypes import Structure, c_uint32
from enum import IntEnum
from typing import Annotated

from warpcount.native.layout.declare import S32, U8, U32, U64, Array, Flag, Pointer, record

MAX_HAZARDS = 1024
MAX_ACCESS_SITES = 1 << 16
WHOLE_WARP = 32
"""In place of a lane, for an access that no one thread makes."""
ASYNC_COPY = 33


class Duty(IntEnum):
    """What an instruction means for the order of accesses, apart from its own."""

    NONE = 0
    JOIN_LANES = 1
    """The lanes that run it together have synchronised."""
    SYNC_WARP = 2
    """They wait for the other lanes of their masks."""
    BLOCK_BARRIER = 3
    BLOCK_FENCE = 4
    DEVICE_FENCE = 5
    COMMIT_COPIES = 6
    AWAIT_COPIES = 7
    SHUFFLE_INDEX = 8
    SHUFFLE_UP = 9
    SHUFFLE_DOWN = 10
    SHUFFLE_XOR = 11


class Scope(IntEnum):
    """Among which threads an access is atomic."""

    NONE = 0
    BLOCK = 1
    DEVICE = 2


@record
class CheckedOperand(Structure):
    row: S32  # or -1 for an immediate
    value: U32


@record
class CheckRule(Structure):
    """How to check one instruction."""

    duty: U8
    scope: U8
    slot: U32  # its number among those that access memory
    array: U32  # the number, from 1, of the only array in global memory that it can reach, or 0
    mask: CheckedOperand
    operands: Annotated[Array, CheckedOperand * 2]
    result_row: S32
    polls: Flag
    releases: Flag  # it is a write that plain loads of shared memory may wait for
    arrives: Flag  # at an mbarrier
    completes_copies: Flag  # it does so once the warp's asynchronous copies are done
    is_async_copy: Flag
    is_collective: Flag  # its lanes do not stand for threads
    overwrites: Flag  # it is an atomic that can serve to initialise
    writes_back: Flag  # it may store what its thread has just loaded from there
    ends_unseen: Flag  # nothing shows when its reads are over
    reads_written_buffer: Flag  # one that the launch may write
    is_quiet: Flag  # no thread writes to shared memory between the barriers around it
    is_poisoned: Flag  # it gets `Checker.poison` for whatever is undefined


@record
class CheckedArray(Structure):
    end: U64  # its address, or 0 if the array is a whole allocation
    is_touched: Flag


class HazardKind(IntEnum):
    RACE = 0
    OUTSIDE = 1
    PAST_ARRAY = 2
    UNWRITTEN_READ = 3
    UNWRITTEN_UPDATE = 4
    ABSENT_LANE = 5
    """A shuffle reads from one."""
    NOT_IN_MASK = 6
    SPLIT_WARP = 7
    """At a block's barrier."""
    OTHER_BARRIER = 8
    OTHER_COUNT = 9
    EXITED_WARP = 10
    """A barrier has opened without it. The second party is its last store."""


class Distance(IntEnum):
    """The smallest group that holds two threads."""

    WARP = 0
    BLOCK = 1
    CLUSTER = 2
    GRID = 3


@record
class Party(Structure):
    site: U32
    cluster: Annotated[Array, c_uint32 * 3]  # the index of its first block
    warp: U32  # in the cluster
    lane: U32


@record
class Hazard(Structure):
    """One time that these instructions did this."""

    kind: U32
    space: U32
    size: U32
    count: U64
    address: U64  # or a mask, or a lane
    parties: Annotated[Array, Party * 2]  # the earlier first. Both are the same if it takes only one
    distance: U32


@record
class Checker(Structure):
    rules: Annotated[int, Pointer("const CheckRule")]  # by instruction
    access_sites: Annotated[int, Pointer("const uint32_t")]  # by slot
    arrays: Annotated[int, Pointer("CheckedArray")]  # those that the launch has pointers to
    state: Annotated[int, Pointer("struct Shadow")]
    global_shift: U8  # a cell has 1 << this many bytes
    shared_shift: U8
    has_async_copies: Flag
    keeps_originals: Flag  # of the global memory that the launch overwrites
    digests_local: Flag
    tracks_local: Flag
    frame: U32  # the bytes of stack that a thread may use, or 0 if that is not known
    poison: U32
    grid_barrier: U64  # its address
    digest: U64  # of all that was stored in global memory
    has_equal_writes: Flag  # a write was let pass only because it changed nothing
    hazard_count: U32
    hazards: Annotated[int, Pointer("Hazard")]
