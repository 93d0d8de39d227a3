"""What a launch would gain without one of its costs, found by simulating it again."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from msgspec import structs

from warpcount.models.timing.sharing import SECTOR
from warpcount.models.timing.simulation import Outcome, Replay
from warpcount.native.layout.timing import Unit

_BUSY = 0.3


@dataclass(frozen=True)
class WhatIfs:
    """Each method gives a speedup, with the launch's fixed cost on both sides."""

    replay: Replay
    outcome: Outcome
    blocks_per_sm: Callable[[int], int]
    """If a thread had so many registers."""

    def conflict_free(self, sites: Sequence[int]) -> float:
        return self._gain(_changed(self.replay, sites, is_conflict_free=True))

    def coalesced(self, sites: Sequence[int], sectors: int) -> float:
        """They would then ask for these sectors in the traced blocks."""
        replay = self.replay
        regions = [region for region in replay.regions if set(sites) & set(region.sites)]
        distinct = min(sectors * replay.scale, sum(region.sectors for region in regions))
        miss_share = min(sum(region.size for region in regions) / max(distinct * SECTOR, 1), 1)
        return self._gain(_changed(replay, sites, is_coalesced=True, miss_share=miss_share, write_weight=1))

    def uncontended(self, atomics: Sequence[int]) -> float:
        is_busy = self.outcome.loads[Unit.L2_ATOMICS] > _BUSY * self.outcome.cycles
        return self._gain(_changed(self.replay, atomics, sharers=0)) if is_busy else 1

    def without(self, sites: Sequence[int], registers: int | None = None) -> float:
        """A thread may then need more `registers`, which leaves room for fewer blocks."""
        replay = _changed(self.replay, sites, is_removed=True)
        per_sm = registers and self.blocks_per_sm(registers)
        return self._gain(_resized(replay, replay.blocks, per_sm) if per_sm else replay)

    def in_float(self, arithmetic: Sequence[int], spared: Sequence[int]) -> float:
        replay = _changed(self.replay, spared, is_removed=True)
        return self._gain(_changed(replay, arithmetic, unit=Unit.NONE, interval=0))

    def with_blocks_per_sm(self, per_sm: int) -> float:
        return self._gain(_resized(self.replay, self.replay.blocks, per_sm))

    def with_blocks_joined(self, joined: int, per_sm: int) -> float:
        """So many start as one, and an SM holds `per_sm` of those that were traced."""
        timing = structs.replace(self.replay.timing, block_interval=self.replay.timing.block_interval / joined)
        return self._gain(_resized(replace(self.replay, timing=timing), self.replay.blocks, per_sm))

    def evenly_in(self, blocks: int) -> float:
        """With the same work in fewer blocks, each of which takes longer in proportion."""
        sample = self.replay.sample
        if self.replay.idle_blocks:
            return 1
        fewer = _resized(self.replay, blocks, sample.resident // sample.sms)
        return self._speedup(fewer.run().cycles * self.replay.blocks / blocks)

    def with_fewer_issued(self, spared: float) -> float:
        """With that share less of every instruction, but the same traffic and waits. This needs no simulation."""
        loads = self.outcome.loads
        pipes = max(load for unit, load in loads.items() if unit <= Unit.ISSUE)
        memory = max(load for unit, load in loads.items() if unit >= Unit.LINK_IN and unit != Unit.BLOCK_LAUNCH)
        return self._speedup(max(self.outcome.cycles - spared * pipes, memory))

    def _gain(self, changed: Replay) -> float:
        return self._speedup(changed.run().cycles)

    def _speedup(self, cycles: float) -> float:
        fixed = self.replay.timing.launch
        return (self.outcome.cycles + fixed) / (cycles + fixed)


def _changed(replay: Replay, sites: Sequence[int], **fields: float) -> Replay:
    copy = replay.sites.view(np.uint8).copy().view(replay.sites.dtype)
    for name, value in fields.items():
        copy[name][list(sites)] = value
    return replace(replay, sites=copy)


def _resized(replay: Replay, blocks: int, per_sm: int) -> Replay:
    """The same traces for another grid or occupancy. Whole waves are left out, as in the sample."""
    sample = replay.sample
    resident = per_sm * sample.sms
    if (blocks, resident) == (replay.blocks, sample.resident):
        return replay
    due = sample.stands_for if blocks == replay.blocks else blocks * sample.sms // replay.gpu.sms
    count = min(due, resident + 1 + (due - resident - 1) % resident)
    count += max(min(len(sample.blocks), due) - count, 0) // resident * resident
    chosen = np.resize(sample.blocks, count).tolist()
    return replace(replay, blocks=blocks, sample=sample._replace(blocks=chosen, resident=resident, stands_for=due))
