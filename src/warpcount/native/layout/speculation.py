"""What workers need in order to run clusters at once that may not be independent. claims.c says how."""

from ctypes import Structure, c_uint16
from enum import IntEnum
from typing import Annotated

from warpcount.native.layout.declare import S64, U8, U64, Array, Flag, Pointer, record

CLAIMED_LINE = 128
"""Bytes that one claim can stand for."""
MAX_CLAIMING_CLUSTERS = 1 << 28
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
    journal_replayed: U64
    is_earliest: Flag  # all clusters before its present one are known to have ended
    has_taken_over: Flag  # a cluster has used bytes in a way that made it follow an earlier one
    # These are in the worker's executed instructions.
    earliest_since: S64
    ended: S64  # as its last cluster did
    in_turn: S64  # those of its ended clusters that came after they had to be the earliest
    longest_cluster: S64
