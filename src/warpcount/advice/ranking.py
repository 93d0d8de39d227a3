"""A launch's advice: each suspect is tried in the timing model, and those that gain enough are kept."""

import math
from collections.abc import Iterable
from typing import Any

from numpy.typing import NDArray

from warpcount.advice import accesses, idleness, instructions
from warpcount.advice.instructions import Weights
from warpcount.advice.suspects import Suspect, Usage, worded
from warpcount.code.model import KernelCode
from warpcount.engine.inputs.launch import Launch
from warpcount.gpus.devices import Gpu
from warpcount.gpus.occupancy import occupancy
from warpcount.models.timing.simulation import Outcome, Replay
from warpcount.models.timing.what_ifs import WhatIfs
from warpcount.results.advice import Advice, AdviceKind
from warpcount.results.timing import WhatIf

LEAST_SPEEDUP, _LEAST_WHAT_IF = 1.15, 1.03
_LEAST_SPEEDUPS = {"atomics": 1.5, "occupancy": 1.25, "tail": 1.25}
"""Their trials are ideals, of which a real mend gets only a part."""
_LEAST_SHARES = {"division": 0.05, "doubles": 0.01, "spills": 0.005, "local-memory": 0.005}
_LEAST_SHARES |= {"uncoalesced": 0.05, "bank-conflicts": 0.05}
"""Below these, no trial is needed to see that there is little to gain."""
_GROSS_SHARE = 0.75
_PLAIN_SHARE = 0.2
"""Where there can be no trial, so much must be wasted."""
_CHANGES: dict[AdviceKind, str] = {
    "uncoalesced": "with coalesced accesses",
    "bank-conflicts": "without the bank conflicts",
    "atomics": "without contention among the atomics",
    "spills": "without the spills",
    "local-memory": "without the array in local memory",
    "doubles": "without the doubles",
    "division": "without the division",
    "divergence": "without the divergence",
    "partial-warps": "with full warps",
    "occupancy": "with more blocks on an SM",
    "tail": "without the tail",
}


def counted_suspects(code: KernelCode, launch: Launch, gpu: Gpu, usage: Usage, executed: float) -> list[Suspect]:
    """Those that need no addresses."""
    weights = Weights(usage.executed, "the executed instructions")
    return _likely(
        [*instructions.suspects_in(code, weights), *idleness.suspects_in(code, launch, gpu, usage, executed)]
    )


def traced_suspects(code: KernelCode, reaches: NDArray[Any], scale: float) -> list[Suspect]:
    return _likely(accesses.suspects_in(code, reaches, scale))


def _likely(suspects: Iterable[Suspect]) -> list[Suspect]:
    return [suspect for suspect in suspects if suspect.share >= _LEAST_SHARES.get(suspect.kind, 0)]


def tried(
    code: KernelCode, launch: Launch, replay: Replay, outcome: Outcome, counted: list[Suspect] | None = None
) -> list[Advice]:
    """Every suspect with its speedup, the greatest first. With none `counted`, the traces stand for the launch."""
    reaches, threads, shared = replay.traces.reaches, math.prod(launch.block), (code.shared or 0) + launch.shared
    if counted is None:
        splits = reaches["splits"] * [one.opcode in ("BRA", "EXIT") for one in code.instructions]
        usage = Usage(reaches["executions"].tolist(), reaches["active_threads"].tolist(), splits.tolist())
        counted = counted_suspects(code, launch, replay.gpu, usage, outcome.issued.sum())

    def blocks_per_sm(registers: int) -> int:
        return occupancy(replay.gpu, threads, registers, shared, code.barriers).blocks_per_sm

    model, suspects = WhatIfs(replay, outcome, blocks_per_sm), traced_suspects(code, reaches, replay.scale) + counted
    is_starved = idleness.is_starved(launch, replay.gpu, outcome.cycles)
    found = []
    for suspect in suspects:
        speedup = suspect.trial(model) if suspect.trial else None
        # Too few warps wait for latency whatever else they do, which hides a cost that a larger grid will show.
        is_hidden = is_starved and suspect.share >= _GROSS_SHARE and (speedup or 0) < LEAST_SPEEDUP
        found.append(worded(code, suspect, None if is_hidden else speedup))
    return sorted(found, key=lambda one: -(one.speedup or 0))


def worth_mending(found: Iterable[Advice]) -> tuple[Advice, ...]:
    return tuple(one for one in found if (one.speedup or math.inf) >= _LEAST_SPEEDUPS.get(one.kind, LEAST_SPEEDUP))


def what_ifs(found: Iterable[Advice]) -> tuple[WhatIf, ...]:
    """The small gains too."""
    return tuple(
        WhatIf(one.kind, _change(one), one.speedup, one.addresses, one.source)
        for one in found
        if one.speedup and one.speedup >= _LEAST_WHAT_IF
    )


def _change(one: Advice) -> str:
    return f"{_CHANGES[one.kind]} on {one.source[0]}" if one.source and one.addresses else _CHANGES[one.kind]


def untried(code: KernelCode, suspects: Iterable[Suspect]) -> tuple[Advice, ...]:
    plain = (suspect for suspect in suspects if suspect.share >= _PLAIN_SHARE)
    return tuple(worded(code, one) for one in sorted(plain, key=lambda one: (not one.blame, -one.share)))
