"""Memory as native code sees it."""

from ctypes import Structure
from enum import IntEnum
from typing import Annotated

from warpcount.native.layout.declare import U8, U32, U64, Array, Flag, Pointer, record

CONSTANT_BANKS = 32
MAX_WRITER = 254

# The fields of a stamp, which stamps.h describes.
WARP_MASK = 31
SEVERAL_WARPS = 1 << 5  # with nothing to order them
SEVERAL_BLOCKS = 1 << 6
SEVERAL_CLUSTERS = 1 << 7
SEAT_SHIFT = 8
EPOCH_SHIFT = 23
SEAT_MASK = (1 << EPOCH_SHIFT - SEAT_SHIFT) - 1


@record
class Range(Structure):
    """Bytes that have one taint, from the end of the range before."""

    end: U64
    taint: U32


@record
class Ranges(Structure):
    """The taints that an allocation's bytes have as a launch begins. There are none if all are clean."""

    count: U64
    ranges: Annotated[int, Pointer("const Range")]


class Role(IntEnum):
    """What the last asynchronous copy did with a cell."""

    NONE = 0
    TARGET = 1
    SOURCE = 2


class Steering(IntEnum):
    """Bits for the branches that a load can reach."""

    ANY = 1
    WORK = 2
    """Those outside the waits."""
    WORK_BY_MEMORY = 4
    """Those too, but only if a load with WORK reads what the launch has written."""


@record
class Cell(Structure):
    """What the running launch has done to 1, 2 or 4 bytes of memory."""

    writer: U64  # a stamp, as tracking.c describes
    reader: U64
    taint: U32
    store: U32  # the serial number of the last, or of the copy that reads it
    reader_site: U32
    reader_steers: U8  # the `Steering` of its loads
    is_written: Flag
    role: U8
    family: U8  # that of all the writes since the last barrier if they are atomics that commute, or 0


@record
class WriteLog(Structure):
    """Which block and instruction last wrote each byte of a region. writes.c has the format."""

    map: Annotated[int, Pointer("uint8_t")]
    unit_shift: U8
    is_incomplete: Flag  # there was no memory for the map


@record
class WrittenRun(Structure):
    start: U64
    end: U64
    writer: U64


@record
class Region(Structure):
    """Device addresses that a kernel may touch."""

    start: U64
    span: U64
    host: Annotated[int, Pointer("uint8_t")]  # null for the buffer behind an unknown argument
    inherited: Annotated[int, Pointer("const Ranges")]  # or null
    cells: Annotated[int, Pointer("Cell")]  # null where accesses are not tracked
    claims: Annotated[int, Pointer("uint32_t")]  # or null. claims.c has the format
    log: WriteLog
    read_log: WriteLog  # in the same format, with one number for all readers
    taint: U32  # the least that anything loaded from it carries
    next_used: U32  # a list of the rows that the launch has used, from the table's first row and back to it
    is_used: Flag
    cell_shift: U8  # a cell stands for as many bytes as the narrowest store writes
    period: U8  # the size of the one value that fills it, or 0
    is_writable: Flag
    is_written: Flag
    is_read: Flag
    begins_blank: Flag  # it did not exist before this launch
    preset: U8  # the bytes at its start that the driver has set all the same


@record
class Memory(Structure):
    """What all the blocks of a launch share."""

    regions: Annotated[int, Pointer("Region")]  # by address; the first is empty and starts at 0
    region_count: U64
    textures: Annotated[int, Pointer("Texture")]  # from FIRST_HANDLE on
    texture_count: U64
    textures_are_unknown: Flag  # a count outside a program, where nothing can make one
    banks: Annotated[Array, Region * CONSTANT_BANKS]
    logs_writes: Flag
    logs_reads: Flag
    log_shift: U8  # the narrowest write has 1 << this many bytes, or more than 4
    keeps_undo: Flag
