"""What passes between `warpcount run` and a program that imports warpcount: blocks' results, and launches."""

from enum import IntEnum

import msgspec

from warpcount.results.common import Record
from warpcount.results.program import ProgramResult


class BlockStep(IntEnum):
    OPEN = 0
    MEASURE = 1
    FETCH = 2
    CLOSE = 3
    ADD_LAUNCH = 4
    """It comes with the size of a launch's JSON in place of a block's number."""


class _Packed(Record, frozen=True):
    """Thousands of launches are mostly repeats, so the result holds each only once."""

    result: ProgramResult
    order: list[int]


def encode_block(result: ProgramResult) -> bytes:
    distinct = {id(launch): launch for launch in result.launches}
    places = {key: place for place, key in enumerate(distinct)}
    order = [places[id(launch)] for launch in result.launches]
    return msgspec.json.encode(_Packed(msgspec.structs.replace(result, launches=tuple(distinct.values())), order))


def decode_block(data: bytes) -> ProgramResult:
    packed = msgspec.json.decode(data, type=_Packed)
    distinct = packed.result.launches
    return msgspec.structs.replace(packed.result, launches=tuple(distinct[place] for place in packed.order))
