"""Advice for a launch that has been counted. It simulates only if something looks wrong, and within fixed limits."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from warpcount.advice import ranking
from warpcount.advice.accesses import ACCESSES
from warpcount.advice.suspects import Suspect, Usage
from warpcount.code.model import KernelCode
from warpcount.engine.inputs.launch import Launch
from warpcount.engine.planning.options import Options
from warpcount.errors import InputError, KernelFault
from warpcount.gpus.architectures import WARP
from warpcount.gpus.devices import Gpu
from warpcount.models.timing.residence import Residence
from warpcount.results.advice import Advice
from warpcount.results.launch import LaunchResult, own_part, total_of
from warpcount.results.words import listed

if TYPE_CHECKING:
    from warpcount.models.timing.predictor import Predictor

LONGEST_CODE = 20_000
MOST_RUN = 20_000_000
"""The warp instructions that the blocks of one simulation may execute."""
_EFFORT = 200_000
_PILOT_BLOCKS = 7
_UNRANKED = "No gains are predicted."
_UNTRACED = "The advice leaves out memory accesses, and predicts no gains."
_TOO_LONG = "The launch is too long to simulate in passing. `warpcount time` does that."


class Examination(NamedTuple):
    advice: tuple[Advice, ...]
    cycles: float | None = None
    """If it was simulated."""
    gap: str = ""
    """What the advice leaves out, and why."""


def examine(
    code: KernelCode, launch: Launch, options: Options, gpu: Gpu, result: LaunchResult, model: "Callable[[], Predictor]"
) -> Examination:
    """Memory does not change, and nothing that goes wrong in the model is raised."""
    suspects: list[Suspect] = []
    try:
        suspects = ranking.counted_suspects(code, launch, gpu, _work_in(result), total_of(own_part(result)))
        if not any(suspect.trial for suspect in suspects) and not _accesses_could_matter(result, gpu):
            return Examination(ranking.untried(code, suspects))
        if len(result.instructions) > LONGEST_CODE or (result.waiting and total_of(result) > MOST_RUN):
            raise InputError(_TOO_LONG)
        if code.changes_driver_state or result.driver_calls:
            raise InputError("The kernel calls the driver's code, such as printf, whose time is not modelled.")
        bounded = options._replace(budget=MOST_RUN, progress=None, sample=None, gpu=gpu.name)
        return _simulated(model(), launch, bounded, result, suspects)
    except Exception as error:  # the count stands, whatever becomes of its advice
        return Examination(ranking.untried(code, suspects), gap=f"{_UNTRACED} {_reason(error)}")


def _work_in(result: LaunchResult) -> Usage:
    """Polling is left out, since a lane that waits is not idle by any fault of the code."""
    figures = (
        (work, row.thread_inst_executed, row.divergent_branches)
        if (work := row.inst_executed - row.inst_executed_polling)
        else (0, 0, 0)
        for row in result.instructions
    )
    return Usage(*zip(*figures, strict=True))


def _reason(error: Exception) -> str:
    if isinstance(error, KernelFault):
        return "A sample of its blocks could not be run by itself."
    return str(error).partition("\n")[0] if isinstance(error, InputError) else f"The timing model failed: {error!r}."


def _accesses_could_matter(result: LaunchResult, gpu: Gpu) -> bool:
    """At worst each lane takes a cycle of its own."""
    worst = WARP * sum(row.inst_executed for row in result.instructions if row.opcode in ACCESSES)
    issuing = total_of(result) / gpu.architecture.schedulers
    return worst > (ranking.LEAST_SPEEDUP - 1) * issuing


def _simulated(
    predictor: "Predictor", launch: Launch, options: Options, result: LaunchResult, counted: list[Suspect]
) -> Examination:
    code, total = predictor.code, total_of(result)
    fit = result.occupancy
    resident = fit.blocks_per_sm * min(fit.waves or 1, 1) if fit else 1
    is_affordable = total / launch.blocks * min(resident + _PILOT_BLOCKS, 3 * launch.blocks) <= MOST_RUN
    if not (is_affordable and any(suspect.trial for suspect in counted)):
        reaches = predictor.glance(launch, options)
        traced = ranking.traced_suspects(code, reaches, total / max(int(reaches["executions"].sum()), 1))
        if not any(suspect.trial for suspect in counted + traced):
            return Examination(ranking.untried(code, counted))
        if not is_affordable:
            return Examination(ranking.untried(code, counted + traced), gap=f"{_UNRANKED} {_TOO_LONG}")
    with predictor.simulating(launch, options, Residence("cold"), _EFFORT) as (replay, outcome):
        found = ranking.tried(code, launch, replay, outcome, counted)
    advice = ranking.worth_mending(found)
    is_hidden = not advice and outcome.cycles < replay.timing.launch
    return Examination(advice, outcome.cycles, _hidden_by_size(found) if is_hidden else "")


def _hidden_by_size(found: list[Advice]) -> str:
    flaws = [one.kind + (f" at {one.source[0]}" if one.source else "") for one in found if one.addresses]
    opening = "No mend gains much, because the launch is so small that its fixed cost is most of its time."
    return f"{opening} A larger one may get advice of these kinds: {listed(flaws)}." if flaws else ""
