"""A worker: the state of one host thread that runs clusters."""

from ctypes import Structure, c_int64, c_uint8, c_uint32, c_uint64
from enum import IntEnum
from typing import Annotated

from warpcount.ir.spaces import LANES
from warpcount.native.layout.code import Code
from warpcount.native.layout.declare import S64, U32, U64, Array, Flag, Pointer, record
from warpcount.native.layout.events import Stream
from warpcount.native.layout.memory import Memory
from warpcount.native.layout.speculation import Speculation
from warpcount.native.layout.warps import Cluster

ARGUMENT_ROWS = 24
RESULT_ROWS = 16
MAX_CAUSES = 32
MAX_SEATS = 1024
STRAY_BYTES = 4096
"""How far outside its buffer a read may lie and be forgiven."""


class Status(IntEnum):
    RUNNING = 0
    PAUSED = 1
    WAITING = 2
    """Every warp of its cluster that could run has failed a try."""
    HOST_CALL = 3
    OBSERVED = 4
    """The observer has seen all that it wants."""
    OUT_OF_BOUNDS = 5
    MISALIGNED = 6
    READ_ONLY = 7
    WILD_JUMP = 8
    TRAP = 9
    DEADLOCK = 10
    BUDGET = 11
    REFUSED = 12
    UNDECIDED = 13
    """A branch rests on an unknown argument or an unmodelled result."""
    OVERFLOW = 14
    BAD_COPY = 15
    """`Stop.address` has the `Flaw`."""
    ABSENT_BLOCK = 16
    """An address names a block that the cluster lacks, or that has exited."""
    BAD_TEXTURE = 17
    """`Stop.address` has the `TextureFlaw`."""
    TENSOR_MISUSE = 18
    """`Stop.address` has the `Misuse`, and `Stop.size` the number that its wording takes."""
    CONFLICT = 19
    """A launch that speculates has met something that rests on the order of its clusters."""
    TOO_LARGE_TO_CHECK = 20


@record
class Turn(Structure):
    """The running warp's share of time."""

    quantum: S64  # the instructions that are left of it
    granted: S64
    warp: Annotated[int, Pointer("Warp")]
    block: Annotated[int, Pointer("Block")]
    progresses: Flag  # the warp has done more than poll
    stalled_at: Annotated[int, Pointer("const Op")]  # if it has ended with a failed try
    stalled_lanes: U32
    side_effects: U64  # rises whenever something happens that a skipped iteration could not repeat


LANES_MET = 0xFFFF_FFFF
"""In a rehearsal, the taint of an atomic in which two lanes had one address."""


@record
class Policy(Structure):
    """What the plan says must be done, and may be left out."""

    executes: Flag  # every instruction, and not only those that the count needs
    tracks_taints: Flag
    warps_interact: Flag
    polls: Flag  # a warp may be waiting in a loop for another's write
    convergence_is_recorded: Flag  # on this architecture's hardware
    reads_shared: Flag
    reads_local: Flag
    forgives_stray_reads: Flag
    rehearses: Flag  # atomics in which two lanes meet are noted
    defers_first_tries: Flag  # other blocks run before a block's first thread begins to poll
    is_backwards: Flag  # later warps go first
    quantum: S64  # the instructions in a warp's turn, or 0 for as many as usual
    patience: S64  # the tries that each split may fail before its warp gives up its turn
    budget: S64  # the warp instructions that one block may execute


@record
class Geometry(Structure):
    clusters: Annotated[Array, c_int64 * 3]  # in the grid
    cluster_size: Annotated[Array, c_int64 * 3]  # in blocks
    block_threads: U32
    block_warps: U32
    thread_ids: Annotated[int, Pointer("const uint32_t")]  # three rows for each warp
    reserved_shared: U64  # the bytes that come before the kernel's own


@record
class ClusterQueue(Structure):
    """The clusters of a box that several workers have yet to take. Their shares shrink towards the end."""

    next: S64
    end: S64
    least_share: S64
    most_share: S64
    seats: U32
    takes_turns: Flag  # a cluster may wait for the earlier ones
    is_cancelled: Flag
    taken: Annotated[Array, c_int64 * MAX_SEATS]  # by seat. No earlier cluster is still to end there


@record
class Work(Structure):
    """Clusters [next, end) of a box, counted with x fastest."""

    origin: Annotated[Array, c_int64 * 3]
    extent: Annotated[Array, c_int64 * 3]
    next: S64
    end: S64
    queue: Annotated[int, Pointer("ClusterQueue")]  # where it gets more, or null
    seat: U32
    allowance: S64  # the instructions until it returns to Python
    executed: S64
    has_progressed: Flag  # some warp has done more than poll
    may_time_out: Flag  # a try has failed in a loop that does not go on for ever


@record
class Tracking(Structure):
    epoch: U64
    stores: U32
    global_taint: U32  # what a write to an unknown place has left on all of global memory
    findings: Annotated[Array, c_uint64 * MAX_CAUSES]  # by cause, the least `taint << 32 | site of the branch`, or 0
    work_finding: U64  # the greatest of those whose branch is not a wait's own
    memory_finding: U64  # likewise for loads with Steering.WORK_BY_MEMORY
    work_reads_writes: Flag  # a load with Steering.WORK has read what this launch wrote
    site_taints: Annotated[int, Pointer("uint32_t")]  # by instruction, the worst taint of what it read or stored
    has_site_taints: Flag
    blocks_conflict: Flag  # two of them have written different values to one place
    checked_until: S64  # until it has executed so many instructions, every access is checked for races
    is_checking: Flag
    could_have_yielded: Flag  # a divergent warp that may be polling has used up a turn


@record
class Stop(Structure):
    """Where a worker stopped, and on what."""

    op: Annotated[int, Pointer("const Op")]
    lanes: U32
    active: U32  # if a handler stopped. A bulk copy's `lanes` are its pieces, whichever thread issued it
    taint: U32  # of an undecided branch
    space: U32  # of an access
    size: U32
    address: U64  # of an access, a jump or a call


@record
class StrayRead(Structure):
    """The first read, in the order of blocks, that lay just outside its buffer."""

    size: U32  # 0 if there was none
    site: U32
    block: U64  # its number
    address: U64
    bytes: Annotated[Array, c_uint8 * 32]  # what the latest one is given


@record
class Scratch(Structure):
    """How a handler and a routine pass rows of words."""

    arguments: Annotated[Array, c_uint32 * LANES * ARGUMENT_ROWS]
    results: Annotated[Array, c_uint32 * LANES * RESULT_ROWS]


@record
class Worker(Structure):
    scratch: Scratch  # first, so that its rows lie on whole cache lines
    status: U32
    turn: Turn
    policy: Policy
    code: Code
    geometry: Geometry
    work: Work
    cluster: Cluster
    tracking: Tracking
    proof: Annotated[int, Pointer("Proof")]  # null unless it runs a proving program
    stop: Stop
    stray: StrayRead
    memory: Memory
    stream: Stream
    speculation: Speculation
    checker: Annotated[int, Pointer("Checker")]  # null unless the launch is checked for bugs
