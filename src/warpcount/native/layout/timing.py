"""What the timing model is given and gives back. Times are in the SM's cycles."""

from ctypes import Structure, c_double, c_uint8
from enum import IntEnum
from typing import Annotated

from warpcount.native.layout.declare import F64, S32, S64, U8, U32, U64, Array, Flag, Pointer, record


class Behaviour(IntEnum):
    """What an instruction does to time, beyond its issue slot and its pipe."""

    PLAIN = 0
    SHARED = 1
    """It passes through shared memory's data path, as a shuffle does too."""
    SERIAL = 2
    """It goes to the SM's address divergence unit, once for each different address."""
    LOAD = 3
    STORE = 4
    REDUCTION = 5
    ATOMIC = 6
    COPY = 7
    """An asynchronous one. From LOAD to here, the addresses say which memory it is."""
    BULK_LOAD = 8
    BULK_STORE = 9
    COMMIT_COPIES = 10
    AWAIT_SCOREBOARD = 11
    PRODUCT = 12
    """A warpgroup's."""
    AWAIT_PRODUCTS = 13
    ARRIVE = 14
    """At a named barrier."""
    SYNCHRONISE = 15
    ARRIVE_AT_MBARRIER = 16
    ARRIVE_AFTER_COPIES = 17
    AWAIT_MBARRIER = 18
    FENCE = 19
    INVALIDATE_L1 = 20
    SLEEP = 21


class Stall(IntEnum):
    """Why a warp does not issue, by Nsight Compute's names."""

    WAIT = 0
    LONG_SCOREBOARD = 1
    SHORT_SCOREBOARD = 2
    BARRIER = 3
    BRANCH_RESOLVING = 4
    NO_INSTRUCTION = 5
    MATH_PIPE_THROTTLE = 6
    DISPATCH_STALL = 7
    MIO_THROTTLE = 8
    LG_THROTTLE = 9
    NOT_SELECTED = 10
    GMMA = 11
    MEMBAR = 12
    DRAIN = 13
    SLEEPING = 14


class Unit(IntEnum):
    """What can be busy. Each scheduler has its own of those before L1_DATA."""

    NONE = 0
    FMA_HEAVY = 1
    ALU = 2
    FP64 = 3
    XU = 4
    TENSOR = 5
    UNIFORM = 6
    BRANCH = 7
    TEXTURE = 8
    ISSUE = 9
    L1_DATA = 10
    L1_TAGS = 11
    ADU = 12
    CONSTANT_CACHE = 13
    LINK_IN = 14
    LINK_OUT = 15
    L2 = 16
    L2_ATOMICS = 17
    DRAM = 18
    BLOCK_LAUNCH = 19


class TraceRole(IntEnum):
    """Why a block is traced, as bits. With none, it only widens the reaches."""

    SAMPLE = 1
    SUBJECT = 2
    """Its lines are held against those of the next two kinds, which run before it."""
    ADJACENT = 4
    NEARBY = 8


class Flow(IntEnum):
    """What is counted on the way through memory."""

    L1_SECTORS = 0
    L1_HITS = 1
    L2_SECTORS = 2
    L2_HITS = 3
    DRAM_READ = 4
    DRAM_WRITTEN = 5


STALL_REASONS, TIMED_UNITS, FLOWS = len(Stall), len(Unit), len(Flow)
NO_SCOREBOARD = 7
NAMED_BARRIERS = 17
"""The last stands for the cluster's."""


@record
class Site(Structure):
    """One instruction."""

    behaviour: U8
    stall: U8
    yields: Flag
    dispatch: U8  # the cycles beyond the first for which its scheduler can issue nothing else
    written_scoreboard: U8
    read_scoreboard: U8
    awaited_scoreboards: U8  # a mask
    unit: U8
    bank_reads: Annotated[Array, c_uint8 * 4]  # two banks with the reuse cache's hits, and two without
    bypasses_l1: Flag
    ends_group: Flag  # of products; or it is a wait for groups of copies
    sharing: U8
    operand: U32  # the barrier or scoreboard that it names, or a spill's offset
    amount: U32  # its wavefronts where it has no addresses, the groups that a wait leaves, or a spill's bytes
    interval: F64  # for which it occupies its unit
    queue: F64  # how far that unit may be behind when it issues
    latency: F64
    # Of its launch.
    miss_share: F64  # of the sectors that the simulated SMs touch first, those that no other SM has brought to L2
    awaited_share: F64  # and those that it waits for, since the SM that fetches them has only just asked
    merged_share: F64  # of its reads from L2, those that go together with a neighbouring SM's
    write_weight: F64  # what all SMs write of such a line, for each sector that these do
    request_share: F64  # of a line's visits to DRAM, where other SMs take its other half
    leaves_gaps: Flag  # in the sectors that it writes, which DRAM must fill
    sharers: F64  # the whole GPU's atomics on a line, for each that is simulated
    # Of a what-if.
    is_conflict_free: Flag
    is_coalesced: Flag
    is_removed: Flag


@record
class SiteReach(Structure):
    """What one instruction touched in the traced blocks."""

    executions: U64
    accesses: U64  # the executions in which its predicate held in some lane
    splits: U64  # and those in which it held in some active lanes but not all
    active_threads: U64
    threads: U64  # that executed it with its predicate true
    lowest_line: U64
    highest_line: U64
    new_sectors: U64  # that nothing had touched before
    new_halves: U64
    new_lines: U64
    sectors: U64
    ideal_sectors: U64
    # Of the subject's lines: all, and those that an adjacent block and a nearby one touch too.
    subject_lines: U64
    adjacent_lines: U64
    nearby_lines: U64
    wavefronts: U64
    ideal_wavefronts: U64


@record
class WarpTrace(Structure):
    """timing/traces.h gives the format of the words."""

    words: Annotated[int, Pointer("uint64_t")]
    length: U32
    capacity: U32
    instructions: U64
    dropped: U64  # the instructions past the cut
    # While it is collected.
    last_entry: U32
    is_cut: Flag
    awaited: S32  # the mbarrier that it has just tested, or -1


@record
class Phase(Structure):
    """One round of a barrier or an mbarrier."""

    arrivals: U32
    is_cut: Flag  # an arrival lies past its warp's cut


@record
class BarrierState(Structure):
    address: U32
    parity: U32
    current: U32  # a phase's number, or 0 for none
    previous: U32
    arrived: U32  # warps


@record
class BlockTrace(Structure):
    number: S64  # in the grid, with x fastest
    roles: U8
    warps: Annotated[int, Pointer("WarpTrace")]
    phases: Annotated[int, Pointer("Phase")]
    phase_count: U32
    barriers: Annotated[int, Pointer("BarrierState")]  # the named ones, and then the mbarriers
    barrier_count: U32


@record
class Collection(Structure):
    sites: Annotated[int, Pointer("const Site")]
    reaches: Annotated[int, Pointer("SiteReach")]
    blocks: Annotated[int, Pointer("BlockTrace")]  # in order
    block_count: U32
    current: U32
    warps_per_block: U32
    grid_width: S64
    grid_height: S64
    most_words: U32  # for one warp
    stops_at_cut: Flag
    touched: Annotated[int, Pointer("uint64_t")]  # a hash set of lines, each with its sectors
    touched_count: U64
    touched_capacity: U64


@record
class Machine(Structure):
    """The constants. gpus/timing.py has each one's meaning."""

    block_interval: F64
    block_turnaround: F64
    warp_launch: F64
    branch: F64
    branch_interval: F64
    fetch: F64
    code_bytes: F64
    adu_serial_latency: F64
    shared_latency: F64
    shared_wavefront_latency: F64
    l1_latency: F64
    l1_tag: F64
    mio_depth: F64
    lg_depth: F64
    link_in_request: F64
    link_in_sector: F64
    link_out_sector: F64
    link_out_partial: F64
    l2_latency: F64
    l2_spread: F64
    l2_read_request: F64
    l2_read_sector: F64
    l2_miss_sector: F64
    l2_write_request: F64
    l2_write_sector: F64
    l2_atomic_request: F64
    atomic_latency: F64
    atomic_pass: F64
    atomic_granule: F64
    dram_latency: F64
    dram_spread: F64
    dram_sector: F64
    dram_write_sector: F64
    dram_request: F64
    bulk_latency: F64


@record
class Simulation(Structure):
    machine: Machine
    sites: Annotated[int, Pointer("const Site")]
    site_count: U32
    blocks: Annotated[int, Pointer("const BlockTrace")]
    order: Annotated[int, Pointer("const uint32_t")]  # the blocks to run
    block_count: U32
    warps_per_block: U32
    sms: U32
    blocks_per_sm: U32
    share: F64  # of the L2, of DRAM and of the block scheduler, which these SMs have
    l1_lines: U32
    l2_lines: U32
    write_back_share: F64  # of what is written, that which leaves L2 before the launch ends
    # The results.
    cycles: F64
    warp_cycles: F64
    starts: Annotated[int, Pointer("double")]  # of the blocks
    issued: Annotated[int, Pointer("double")]  # by site
    stalls: Annotated[int, Pointer("double")]  # by site and reason
    busy: Annotated[Array, c_double * TIMED_UNITS]
    flows: Annotated[Array, c_double * FLOWS]
