"""From a simulation's outcome to a result, in Nsight Compute's terms."""

from collections import Counter
from collections.abc import Iterator

from warpcount.code.model import KernelCode
from warpcount.engine.inputs.launch import Launch, occupancy_of
from warpcount.gpus.architectures import WARP
from warpcount.gpus.occupancy import with_grid
from warpcount.gpus.timing import dram_bytes_per_cycle, expected_error
from warpcount.models.timing.sharing import SECTOR
from warpcount.models.timing.simulation import Outcome, Replay
from warpcount.models.timing.sites import operations_in
from warpcount.native.layout.timing import Flow, Stall, Unit
from warpcount.results import timing as names
from warpcount.results.names import demangle
from warpcount.results.timing import Calibration, Roofline, TimedRow, TimeResult, UnitLoad

_UNIT_NAMES = {
    Unit.ISSUE: "issue slots",
    Unit.FMA_HEAVY: "integer multiplier",
    Unit.ALU: "ALU",
    Unit.FP64: "FP64 pipe",
    Unit.XU: "special functions",
    Unit.TENSOR: "tensor cores",
    Unit.UNIFORM: "uniform pipe",
    Unit.BRANCH: "branches",
    Unit.TEXTURE: "texture unit",
    Unit.L1_DATA: "L1 and shared memory",
    Unit.L1_TAGS: "L1 tags",
    Unit.ADU: "barriers and special registers",
    Unit.CONSTANT_CACHE: "constant cache",
    Unit.LINK_IN: "link from L2",
    Unit.LINK_OUT: "link to L2",
    Unit.L2: "L2",
    Unit.L2_ATOMICS: "L2 atomics",
    Unit.DRAM: "DRAM",
    Unit.BLOCK_LAUNCH: "block scheduler",
}
_PARTS = {
    "sm": (*(Unit(number) for number in range(1, Unit.ISSUE + 1)), Unit.ADU, Unit.CONSTANT_CACHE),
    "l1tex": (Unit.L1_DATA, Unit.L1_TAGS, Unit.LINK_IN, Unit.LINK_OUT),
    "lts": (Unit.L2, Unit.L2_ATOMICS),
}
_FLOPS = {"FADD": 1, "FMUL": 1, "FFMA": 2, "DADD": 1, "DMUL": 1, "DFMA": 2, "HADD2": 2, "HMUL2": 2, "HFMA2": 4}
_SATURATED = 60


def result_of(
    code: KernelCode, launch: Launch, replay: Replay, outcome: Outcome, calibration: Calibration
) -> TimeResult:
    gpu, cycles = replay.gpu, outcome.cycles + replay.timing.launch
    loads = {unit: min(100 * load / cycles, 100) for unit, load in outcome.loads.items()}
    units = sorted(
        (UnitLoad(_UNIT_NAMES[unit], round(load, 1)) for unit, load in loads.items() if load), key=lambda u: -u.percent
    )
    limiter = (
        "launch" if 2 * outcome.cycles < cycles else units[0].name if units[0].percent >= _SATURATED else "latency"
    )
    fit = occupancy_of(code, launch.block, launch.shared, gpu.name)[1]
    rows = tuple(_rows(code, outcome))
    return TimeResult(
        kernel=code.name,
        demangled=demangle(code.name),
        arch=code.arch,
        compiler=code.compiler,
        gpu=gpu.name,
        grid=launch.grid,
        block=launch.block,
        shared=launch.shared,
        metrics=_metrics(launch, replay, outcome, loads, fit.blocks_per_sm),
        expected_error=expected_error(gpu),
        calibration=calibration,
        limiter=limiter,
        resources=code.resources,
        units=tuple(units),
        instructions=rows,
        roofline=_roofline(code, replay, outcome),
        occupancy=with_grid(fit, gpu, launch.blocks),
        simulated_blocks=len(replay.sample.blocks),
        notes=tuple(_notes(code, replay, outcome, calibration)),
    )


def _metrics(
    launch: Launch, replay: Replay, outcome: Outcome, loads: dict[Unit, float], per_sm: int
) -> dict[str, float]:
    gpu, timing, flows = replay.gpu, replay.timing, outcome.flows
    cycles, executed, used = outcome.cycles + timing.launch, float(outcome.issued.sum()), min(replay.blocks, gpu.sms)
    first_wave = min(replay.blocks, gpu.sms * per_sm) * launch.warps_per_block
    dram = (flows[Flow.DRAM_READ] + flows[Flow.DRAM_WRITTEN]) * SECTOR
    spread = replay.blocks / (replay.sample.stands_for / replay.sample.sms) / gpu.sms
    percentages = {
        names.L1_HIT_RATE: 100 * flows[Flow.L1_HITS] / max(flows[Flow.L1_SECTORS], 1),
        names.L2_HIT_RATE: 100 * flows[Flow.L2_HITS] / max(flows[Flow.L2_SECTORS], 1),
        names.ACHIEVED_OCCUPANCY: 100 * outcome.warp_cycles / outcome.cycles / used / gpu.architecture.warps_per_sm,
        names.ISSUE_ACTIVE: 100 * outcome.loads[Unit.ISSUE] / outcome.cycles,
        **{
            names.throughput_metric(part): max(loads[unit] for unit in units) * (1 if part == "lts" else spread)
            for part, units in _PARTS.items()
        },
        names.throughput_metric("dram"): 100 * dram * outcome.clock / cycles / dram_bytes_per_cycle(gpu),
    }
    stalls = outcome.stalls.sum(axis=0) / executed
    return {
        names.CYCLES: round(cycles),
        names.DURATION: round(cycles * 1000 / gpu.clock_mhz / outcome.clock),
        names.EXECUTED: round(executed),
        names.ISSUED: round(executed + timing.replays * first_wave),
        names.DRAM_READ: round(flows[Flow.DRAM_READ] * SECTOR),
        names.DRAM_WRITTEN: round(flows[Flow.DRAM_WRITTEN] * SECTOR),
        **{name: round(min(value, 100), 2) for name, value in percentages.items()},
        **{names.stall_metric(reason.name.lower()): round(float(stalls[reason]), 2) for reason in Stall},
    }


def _rows(code: KernelCode, outcome: Outcome) -> Iterator[TimedRow]:
    reasons = [reason.name.lower() for reason in Stall]
    for one, issued, stalls in zip(code.instructions, outcome.issued.tolist(), outcome.stalls.tolist(), strict=True):
        waits = {reason: round(cycles) for reason, cycles in zip(reasons, stalls, strict=True) if cycles >= 0.5}
        yield TimedRow(one.address, one.text, round(issued), waits, one.source)


def _roofline(code: KernelCode, replay: Replay, outcome: Outcome) -> Roofline | None:
    gpu, arch = replay.gpu, replay.gpu.architecture
    flops: Counter[str] = Counter()
    for one, threads in zip(code.instructions, replay.traces.reaches["threads"].tolist(), strict=True):
        if one.opcode in _FLOPS:
            flops[{"F": "FP32", "D": "FP64", "H": "FP16"}[one.opcode[0]]] += threads * _FLOPS[one.opcode]
        elif threads:
            flops["tensor"] += 2 * operations_in(one) * threads // WARP
    lanes = {"FP32": arch.fp32_lanes, "FP64": arch.fp64_lanes, "FP16": 2 * arch.fp32_lanes, "tensor": arch.tensor_lanes}
    if not +flops:
        return None
    kind, hertz = max(flops, key=lambda name: flops[name] / max(lanes[name], 1)), gpu.clock_mhz * 1e6
    dram = (outcome.flows[Flow.DRAM_READ] + outcome.flows[Flow.DRAM_WRITTEN]) * SECTOR
    peak = 2 * lanes[kind] * gpu.sms * hertz * outcome.clock
    return Roofline(kind, round(flops[kind] * replay.scale), round(dram), peak, dram_bytes_per_cycle(gpu) * hertz)


def _notes(code: KernelCode, replay: Replay, outcome: Outcome, calibration: Calibration) -> Iterator[str]:
    if calibration == "uncalibrated":
        yield f"The {replay.gpu.name} is uncalibrated: its constants are another GPU's, scaled by published figures."
    if replay.idle_blocks:
        yield f"The last {replay.idle_blocks:,} blocks exit at once. Only their starts are in the time and the figures."
    if replay.stretch > 1:
        yield f"Only the first {1 / replay.stretch:.0%} of each block was simulated. The rest is taken to go as fast."
    ran = {one.opcode for one, issued in zip(code.instructions, outcome.issued, strict=True) if issued}
    if (replay.sites["unit"][outcome.issued > 0] == Unit.TEXTURE).any():
        yield "Texture and surface accesses are given the latency of L2, and their traffic is left out."
    if any(opcode.startswith("UTC") for opcode in ran):
        yield "The time of tcgen05's products is left out, so the launch may take far longer."
    if "CALL" in ran and any("sym(" in one.text for one in code.instructions if one.opcode == "CALL"):
        yield "The time of the driver's code, such as printf, and of child launches is left out."
