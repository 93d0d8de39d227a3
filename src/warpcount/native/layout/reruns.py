"""A brief launch that one native call sets up, runs and describes."""

from ctypes import Structure
from typing import Annotated

from warpcount.native.layout.declare import S64, U64, Pointer, record
from warpcount.native.layout.worker import Tracking, Work

MAX_RERUN_REGIONS = 64


@record
class ConstantSlot(Structure):
    """An op's slot, and the four bytes of a constant bank that fill it."""

    slot: Annotated[int, Pointer("uint32_t")]
    source: Annotated[int, Pointer("const uint8_t")]


@record
class Course(Structure):
    """Room for all that Python takes from a launch, as words. Launches with equal courses have equal outcomes."""

    words: Annotated[int, Pointer("uint64_t")]
    room: U64


@record
class Rerunner(Structure):
    """What the launches of one program and grid share."""

    worker: Annotated[int, Pointer("Worker")]
    work: Work  # as a launch begins
    tracking: Tracking
    constants: Annotated[int, Pointer("const ConstantSlot")]
    constant_count: U64
    parameters: Annotated[int, Pointer("uint8_t")]  # their place in bank 0
    parameter_size: U64
    course: Course


@record
class Rerun(Structure):
    """What those with the same buffers share."""

    rerunner: Annotated[int, Pointer("const Rerunner")]
    regions: Annotated[int, Pointer("const Region")]  # only those that such launches have used
    region_count: U64
    watched: U64  # a mask of the regions whose accesses are tracked
    checked_instructions: S64
