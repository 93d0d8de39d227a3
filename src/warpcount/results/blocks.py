"""What passes between `warpcount run` and a program that imports warpcount: blocks' results, and launches."""

from enum import IntEnum

import msgspec

from warpcount.results.program import ProgramResult, expanded


class BlockStep(IntEnum):
    OPEN = 0
    MEASURE = 1
    FETCH = 2
    CLOSE = 3
    ADD_LAUNCH = 4
    """It comes with the size of a launch's JSON in place of a block's number."""


def encode_block(result: ProgramResult) -> bytes:
    """As compact JSON, since thousands of launches are mostly repeats."""
    distinct = {id(launch): launch for launch in result.launches}
    places = {key: place for place, key in enumerate(distinct)}
    order = tuple(places[id(launch)] for launch in result.launches)
    return msgspec.json.encode(msgspec.structs.replace(result, launches=tuple(distinct.values()), launch_order=order))


def decode_block(data: bytes) -> ProgramResult:
    return expanded(msgspec.json.decode(data, type=ProgramResult))
