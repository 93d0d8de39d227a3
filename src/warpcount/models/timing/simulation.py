"""Runs native/timing on a sample's traces, and scales what it finds to the whole launch."""

import ctypes
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from warpcount.gpus.devices import Gpu
from warpcount.gpus.timing import L2_COSTS, Timing
from warpcount.models.timing.collector import Traces
from warpcount.models.timing.residence import Residence
from warpcount.models.timing.sampling import Sample
from warpcount.models.timing.sharing import LINE, Region, regions_in
from warpcount.native import library
from warpcount.native.layout.declare import field_types
from warpcount.native.layout.timing import STALL_REASONS, Behaviour, Machine, Simulation, Unit

_CODE_CACHE, _SHARED_CODE_CACHE = 32 << 10, 128 << 10
_INSTRUCTION = 16
_WRITERS = (Behaviour.STORE, Behaviour.REDUCTION, Behaviour.ATOMIC, Behaviour.BULK_STORE)
_OUTSIDE_SM = (
    *L2_COSTS,
    *("l2_latency", "l2_spread", "atomic_latency"),
    *("dram_latency", "dram_spread", "dram_sector", "dram_write_sector", "dram_request"),
)


class Outcome(NamedTuple):
    """Of the whole launch, without its fixed cost."""

    cycles: float
    clock: float
    """The share of the GPU's clock at which it runs."""
    warp_cycles: float
    issued: NDArray[np.float64]
    stalls: NDArray[np.float64]
    """By site and reason."""
    loads: dict[Unit, float]
    """The cycles for which each is busy, in a busy SM."""
    flows: list[float]


@dataclass(frozen=True)
class Replay:
    gpu: Gpu
    timing: Timing
    sites: NDArray[Any]
    traces: Traces
    sample: Sample
    blocks: int
    """In the grid, without the idle ones."""
    l1_bytes: int
    idle_blocks: int = 0
    """Those at the grid's end that exit at once, if they are many. They cost only their starts."""
    clock: float = 1

    @property
    def order(self) -> NDArray[np.uint32]:
        return np.searchsorted(self.traces.blocks["number"], self.sample.blocks).astype(np.uint32)

    @property
    def stretch(self) -> float:
        """The sampled blocks' instructions over those that were kept."""
        warps = self.traces.warps[self.order]
        return 1 + float(warps["dropped"].sum() / warps["instructions"].sum())

    @property
    def scale(self) -> float:
        return self.blocks / len(self.sample.blocks) * self.stretch

    @property
    def regions(self) -> list[Region]:
        return list(regions_in(self.traces.reaches, self.scale))

    def share_lines(self, residence: Residence, nearness: NDArray[Any]) -> None:
        """Sets what the sites need to know of the other SMs."""
        regions, capacity = self.regions, self.gpu.l2_bytes * self.timing.l2_usable
        waves = max(self.sample.stands_for / self.sample.resident, 1)

        for region, held in zip(regions, residence.shares(regions, capacity), strict=True):
            reaches, near = self.traces.reaches[region.sites], nearness[region.sites]
            lines = max(near["subject_lines"].sum(), 1)
            # What only distant blocks share is lost in between, unless it fits in each of the L2's two partitions.
            lost = (1 - near["nearby_lines"].sum() / lines) * max(1 - capacity / 2 / max(region.room, 1), 0)
            of_sector, of_half, of_line = (min(sharers, 1 / lost) if lost else sharers for sharers in region.sharers)
            own = {
                "miss_share": (1 - held) / of_half,
                "awaited_share": (1 - held) / waves,
                "merged_share": self.timing.l2_merged * near["adjacent_lines"].sum() / lines,
                "write_weight": of_half / of_sector,
                "request_share": of_half / of_line,
                "leaves_gaps": 2 * reaches["ideal_sectors"].sum() * of_sector < reaches["new_sectors"].sum(),
                "sharers": min(of_line, self.blocks / self.sample.stands_for),
            }
            for name, value in own.items():
                self.sites[name][region.sites] = value

    def run(self) -> Outcome:
        sample, order, timing, sites = self.sample, self.order, self.timing, self.sites
        starts, issued, stalls = np.zeros(len(order)), np.zeros(len(sites)), np.zeros((len(sites), STALL_REASONS))
        share, usable = sample.stands_for / self.blocks, self.gpu.l2_bytes * timing.l2_usable
        regions = self.regions
        written = sum(one.room for one in regions if np.isin(sites["behaviour"][one.sites], _WRITERS).any())
        kept = min(
            self.gpu.l2_bytes * timing.l2_dirty / max(written, 1), usable / max(sum(one.room for one in regions), 1)
        )
        given = Simulation(
            machine=self._machine(),
            sites=sites.ctypes.data,
            site_count=len(sites),
            blocks=self.traces.blocks.ctypes.data,
            order=order.ctypes.data,
            block_count=len(order),
            warps_per_block=self.traces.warps.shape[1],
            sms=sample.sms,
            blocks_per_sm=sample.resident // sample.sms,
            share=share,
            l1_lines=self.l1_bytes // LINE,
            l2_lines=int(usable * share) // LINE,
            write_back_share=1 - kept if written else 1,
            starts=starts.ctypes.data,
            issued=issued.ctypes.data,
            stalls=stalls.ctypes.data,
        )
        library.timing().simulate(ctypes.byref(given))
        assert sites["is_removed"].any() or issued.sum() == self.traces.warps["instructions"][order].sum(), "stuck"

        copies = dict.fromkeys(range(Unit.L2), sample.sms) | dict.fromkeys(range(Unit.ISSUE + 1), sample.sms * 4)
        busy = {unit: given.busy[unit] / copies.get(unit, 1) for unit in Unit if unit}
        cycles = given.cycles
        if skipped := sample.stands_for - len(order):
            waves = (len(order) - 1) // sample.resident
            each = float(starts[-1] - starts[-1 - waves * sample.resident]) / (waves * sample.resident)
            cycles += skipped * max(each, max(busy.values()) / len(order))
        loads = {unit: load * self.scale * share for unit, load in busy.items()}
        flows = [count * self.scale for count in given.flows]
        scaled = given.warp_cycles * self.scale, issued * self.scale, stalls * self.scale
        return Outcome(
            max(cycles * self.stretch, self.idle_blocks * timing.block_interval), self.clock, *scaled, loads, flows
        )

    def _machine(self) -> Machine:
        """The L2 and DRAM have clocks of their own, so they seem faster to an SM that slows down."""
        is_long = len(self.sites) * _INSTRUCTION > _SHARED_CODE_CACHE
        constants = {"fetch": self.timing.far_fetch if is_long else self.timing.near_fetch, "code_bytes": _CODE_CACHE}
        for name in field_types(Machine).keys() - constants.keys():
            is_outside = name in _OUTSIDE_SM
            constants[name] = getattr(self.timing, name) * (self.clock if is_outside else 1)
        return Machine(**constants)
