"""What workers need in order to run clusters at once that may not be independent. claims.c and journal.c use it."""

from ctypes import Structure, c_uint16
from enum import IntEnum
from typing import Annotated

from warpcount.native.layout.declare import U8, U64, Array, Pointer, record

CLAIMED_LINE = 128
"""Bytes that one claim can stand for."""
MAX_CLAIMING_CLUSTERS = (1 << 29) - 1
MAX_JOURNAL_ROWS = 9


class Use(IntEnum):
    """Bits for what a cluster does with some bytes. Any number of clusters may have the same one bit."""

    READ = 1
    UPDATE = 2
    """By atomics that commute, and whose results nobody reads."""
    WRITE = READ | UPDATE
    DEFERRED = 4
    """By atomics that go to the journal. Not even their own cluster may do anything else there."""


@record
class SiteUse(Structure):
    """Of one instruction."""

    of_loads: U8  # 0 if they cannot reach what the launch writes
    of_atomics: U8
    row_count: U8
    rows: Annotated[Array, c_uint16 * MAX_JOURNAL_ROWS]  # the registers that a deferred atomic reads


@record
class Speculation(Structure):
    sites: Annotated[int, Pointer("const SiteUse")]  # or null, if accesses make no claims
    journal: Annotated[int, Pointer("uint8_t")]
    journal_used: U64
    journal_room: U64
