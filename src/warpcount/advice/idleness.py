"""Parts of the GPU that a launch leaves idle: lanes, warp slots and whole SMs."""

import math
from collections.abc import Iterator

from warpcount.advice.suspects import Suspect, Usage
from warpcount.code.model import KernelCode
from warpcount.engine.inputs.launch import Launch
from warpcount.gpus.architectures import WARP
from warpcount.gpus.devices import Gpu
from warpcount.gpus.occupancy import occupancy
from warpcount.gpus.timing import timing_of
from warpcount.results.common import Occupancy
from warpcount.results.words import figure, plural

_LEAST_IDLE_LANES = 0.3
_LOW_OCCUPANCY = 34
"""In percent. Kernels that spend registers or shared memory well often have no more."""
_LEAST_TAIL = 1.25
_LONG_LAUNCH = 4
"""Times its fixed cost."""
_REGISTER_STEP, _USUAL_WARPS = 8, 8


def suspects_in(code: KernelCode, launch: Launch, gpu: Gpu, usage: Usage, executed: float) -> Iterator[Suspect]:
    """`executed` is the whole launch's warp instructions."""
    shared = (code.shared or 0) + launch.shared
    fit = occupancy(gpu, math.prod(launch.block), code.registers, shared, code.barriers)
    found = [_divergence(launch, usage), _partial_warps(launch), _small_grid(launch, gpu, executed)]
    if code.registers is not None:
        found += [_small_blocks(code, launch, gpu) or _occupancy(code, launch, gpu, fit), _tail(launch, gpu, fit)]
    return filter(None, found)


def is_starved(launch: Launch, gpu: Gpu, cycles: float) -> bool:
    """Whether it takes long with too few warps to hide any latency."""
    room = gpu.sms * gpu.architecture.warps_per_sm
    return 4 * launch.blocks * launch.warps_per_block < room and cycles >= _LONG_LAUNCH * timing_of(gpu)[0].launch


def _full_lanes(launch: Launch) -> float:
    return math.prod(launch.block) / launch.warps_per_block


def _divergence(launch: Launch, usage: Usage) -> Suspect | None:
    lanes, full = sum(usage.lanes) / max(sum(usage.executed), 1), _full_lanes(launch)
    blame, idle = {site: splits for site, splits in enumerate(usage.splits) if splits}, 1 - lanes / full
    if idle < _LEAST_IDLE_LANES or not blame:
        return None
    cost = f"The threads of a warp take different paths, so only {lanes:.1f} of {full:.0f} are active on average."
    mend = "Give a warp's threads the same path: branch on the warp's index, or sort the work by its kind or length."
    return Suspect("divergence", cost, mend, blame, idle, lambda model: model.with_fewer_issued(idle))


def _partial_warps(launch: Launch) -> Suspect | None:
    idle = 1 - _full_lanes(launch) / WARP
    if idle < _LEAST_IDLE_LANES / 2 or launch.blocks == 1:
        return None
    cost = f"A block of {plural(math.prod(launch.block), 'thread')} leaves {idle:.0%} of its warps' lanes empty."
    mend = "Use a multiple of 32 threads in a block, such as 128 or 256."
    return Suspect("partial-warps", cost, mend, {}, idle, lambda model: model.with_fewer_issued(idle))


def _uses_tensor_cores(code: KernelCode) -> bool:
    """They are fed by large tiles, not by many warps."""
    return any(one.opcode.endswith("MMA") for one in code.instructions)


def _small_blocks(code: KernelCode, launch: Launch, gpu: Gpu) -> Suspect | None:
    threads, arch = math.prod(launch.block), gpu.architecture
    joined = _USUAL_WARPS // launch.warps_per_block
    if joined < 4 or launch.blocks * launch.warps_per_block < gpu.sms * arch.warps_per_sm:
        return None
    shared = joined * ((code.shared or 0) + launch.shared)
    per_sm = joined * occupancy(gpu, joined * launch.warps_per_block * WARP, code.registers, shared).blocks_per_sm
    if not per_sm or _uses_tensor_cores(code):
        return None
    cost = f"Blocks of {plural(threads, 'thread')} are too small to fill an SM, or to start as fast as they end."
    mend = f"Use blocks of {_USUAL_WARPS * WARP} threads."
    return Suspect("occupancy", cost, mend, {}, 0, lambda model: model.with_blocks_joined(joined, per_sm))


def _occupancy(code: KernelCode, launch: Launch, gpu: Gpu, fit: Occupancy) -> Suspect | None:
    more = min(2 * fit.blocks_per_sm, gpu.architecture.warps_per_sm // launch.warps_per_block)
    is_low = more > fit.blocks_per_sm and fit.percent <= _LOW_OCCUPANCY and "blocks" not in fit.limiters
    if not is_low or launch.blocks < gpu.sms * more or _uses_tensor_cores(code):
        return None
    threads, registers, shared = math.prod(launch.block), code.registers or 0, (code.shared or 0) + launch.shared
    limits = []
    if occupancy(gpu, threads, registers, 0).blocks_per_sm < more:
        caps = range(registers // _REGISTER_STEP * _REGISTER_STEP, 0, -_REGISTER_STEP)
        cap = next(cap for cap in caps if occupancy(gpu, threads, cap, 0).blocks_per_sm >= more)
        limits.append(f"{cap} registers a thread instead of {registers}, if that makes no spills")
    if occupancy(gpu, threads, None, shared).blocks_per_sm < more:
        room = gpu.architecture.shared_per_sm // more - gpu.architecture.reserved_shared
        limits.append(f"{room // 1024} KiB of shared memory a block instead of {figure(round(shared / 1024, 1))}")
    if not limits:
        return None
    resident = f"{plural(fit.warps_per_sm, 'warp')}, {figure(round(fit.percent, 1))}% of its room"
    cost = f"An SM holds only {resident}, which is too few to hide latency."
    mend = f"Make room for {more} blocks on an SM: use at most {', and '.join(limits)}."
    return Suspect("occupancy", cost, mend, {}, 0, lambda model: model.with_blocks_per_sm(more))


def _tail(launch: Launch, gpu: Gpu, fit: Occupancy) -> Suspect | None:
    wave = gpu.sms * fit.blocks_per_sm
    unit = wave if launch.blocks > wave else gpu.sms
    rounds, rest = divmod(launch.blocks, unit)
    if not (rounds and rest) or (rounds + 1) * unit < _LEAST_TAIL * launch.blocks:
        return None
    others = f"After {plural(rounds, 'full wave')} of {unit:,}" if unit == wave else f"With {rounds} on every SM"
    cost = f"{others}, the last {plural(rest, 'block')} of {launch.blocks:,} keep only part of the GPU busy."
    mend = (
        f"Share the work evenly among {rounds * unit:,} blocks, as a grid-stride loop does, or among many smaller ones."
    )
    return Suspect("tail", cost, mend, {}, 0, lambda model: model.evenly_in(rounds * unit))


def _small_grid(launch: Launch, gpu: Gpu, executed: float) -> Suspect | None:
    """It has no trial, since only its author knows how far the work can be split."""
    least_cycles = executed / launch.blocks / min(launch.warps_per_block, gpu.architecture.schedulers)
    if 2 * launch.blocks > gpu.sms or least_cycles < _LONG_LAUNCH * timing_of(gpu)[0].launch:
        return None
    idle = f"{gpu.sms - launch.blocks} of the {gpu.name}'s {gpu.sms} SMs"
    cost = f"A grid of {plural(launch.blocks, 'block')} leaves {idle} idle."
    mend = f"Split the work among at least {gpu.sms} blocks, with less of it for each thread."
    return Suspect("small-grid", cost, mend, {}, 1 - launch.blocks / gpu.sms, None)
