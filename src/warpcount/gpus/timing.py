"""The timing model's constants. A calibrated GPU has its own file in calibrations/, which the recorder writes."""

from functools import cache
from pathlib import Path

import msgspec

from warpcount.gpus.devices import Gpu, gpu_named
from warpcount.results.timing import Calibration

CALIBRATIONS = Path(__file__).with_name("calibrations")
_REFERENCE = "H200"
_BLIND_ERROR = 0.17
L2_COSTS = (
    *("l2_read_request", "l2_read_sector", "l2_miss_sector"),
    *("l2_write_request", "l2_write_sector", "l2_atomic_request"),
)


class Timing(msgspec.Struct, frozen=True):
    """In the SM's cycles. An interval is how long one warp's instruction occupies its scheduler's part of a unit."""

    launch: float
    """The fixed cost of a launch under Nsight Compute."""
    block_interval: float
    """Between two blocks' starts anywhere on the GPU."""
    block_turnaround: float
    """From a block's end to the start of the next in its place."""
    warp_launch: float
    replays: float
    """The instructions that each warp of the first wave issues twice."""
    branch: float
    """What a jump adds to its instruction's stall."""
    branch_interval: float
    near_fetch: float
    far_fetch: float
    """For 128 bytes of code that the SM lacks: from its group's cache, and from L2."""

    integer_product_interval: float
    wide_product_interval: float
    alu_interval: float
    fp64_interval: float
    xu_interval: float
    adu_interval: float
    mma_interval: float
    """Of 16 x 8 sums over 32 bytes."""
    mma_fp64_interval: float
    xu_latency: float
    mma_fp64_latency: float
    shuffle_latency: float
    shared_latency: float
    shared_wavefront_latency: float
    """For each after the first."""
    adu_latency: float
    adu_serial_latency: float
    reduction_latency: float
    barrier_latency: float
    fence_latency: float
    mio_depth: float
    lg_depth: float
    """The instructions that a scheduler can queue for shared memory, and for global and local memory."""
    tensor_clock: float
    """The share of its clock that the GPU keeps once its tensor cores work."""

    l1_latency: float
    l1_tag: float
    link_in_request: float
    link_in_sector: float
    link_out_sector: float
    link_out_partial: float
    """What a line, a sector or a partly written sector takes of one SM's way from or to L2."""
    l2_latency: float
    l2_spread: float
    l2_read_request: float
    l2_read_sector: float
    l2_miss_sector: float
    l2_write_request: float
    l2_write_sector: float
    l2_atomic_request: float
    """What each takes of the whole L2."""
    l2_merged: float
    """The share of that which is saved when neighbouring SMs read the same lines."""
    l2_usable: float
    l2_dirty: float
    """The shares of its size that a loop can keep there, and that can hold written data."""
    atomic_latency: float
    """Beyond a load's."""
    atomic_pass: float
    atomic_real_pass: float
    atomic_granule: float
    """The bytes that share one atomic unit."""
    dram_latency: float
    dram_spread: float
    """A spread is the mean of a latency's exponential tail."""
    dram_sector: float
    dram_write_sector: float
    dram_request: float
    """The least that a line takes of the whole DRAM."""

    bulk_latency: float = 0
    product_interval: float = 0
    """Of a warpgroup's product, for 8 columns."""
    product_latency: float = 0
    busy_tensor_clock: float = 0
    """With tensor cores that never rest."""


@cache
def timing_of(gpu: Gpu) -> tuple[Timing, Calibration]:
    if own := _measured(gpu.name):
        return own, "measured"
    kin = (gpu_named(path.stem) for path in sorted(CALIBRATIONS.glob("*.json")))
    reference = next((other for other in kin if other.arch == gpu.arch), None)
    return _scaled(reference or gpu_named(_REFERENCE), gpu), "derived" if reference else "uncalibrated"


def expected_error(gpu: Gpu) -> float | None:
    """The mean error of the blind test in docs/reference/timing-model.md."""
    return None if timing_of(gpu)[1] == "uncalibrated" else _BLIND_ERROR


def dram_bytes_per_cycle(gpu: Gpu) -> float:
    """The published peak."""
    return gpu.memory_clock_mhz * 2 * gpu.memory_bus_bits / 8 / gpu.clock_mhz


def _measured(name: str) -> Timing | None:
    path = CALIBRATIONS / f"{name}.json"
    return msgspec.json.decode(path.read_bytes(), type=Timing) if path.exists() else None


def _scaled(reference: Gpu, gpu: Gpu) -> Timing:
    """By published figures: DRAM's bandwidth, the L2's slices or else the SMs, and the widths of the pipes."""
    known, ours, theirs = _measured(reference.name), gpu.architecture, reference.architecture
    assert known
    dram, sms = dram_bytes_per_cycle(reference) / dram_bytes_per_cycle(gpu), reference.sms / gpu.sms
    l2 = reference.l2_kib / gpu.l2_kib if gpu.arch == reference.arch else sms
    factors = {
        **dict.fromkeys(("dram_sector", "dram_write_sector"), dram),
        **dict.fromkeys(L2_COSTS, l2),
        **dict.fromkeys(("fp64_interval", "mma_fp64_interval"), theirs.fp64_lanes / max(ours.fp64_lanes, 1)),
        "dram_request": sms,
        "xu_interval": theirs.xu_lanes / ours.xu_lanes,
        "mma_interval": max(16 * 8 * 16 * 4 / ours.tensor_lanes / known.mma_interval, 1),
    }
    return msgspec.structs.replace(known, **{name: getattr(known, name) * factor for name, factor in factors.items()})
