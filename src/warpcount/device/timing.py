"""The predicted time of a launch, and what would shorten it."""

from msgspec.structs import replace

from warpcount.advice import launch as counted
from warpcount.advice import ranking
from warpcount.dataflow.pressure import registers_by_line
from warpcount.device import clusters
from warpcount.device.modules import Function
from warpcount.engine.inputs.launch import Launch
from warpcount.engine.planning.options import Options
from warpcount.engine.summary.sources import sources_of
from warpcount.errors import InputError
from warpcount.gpus.devices import Gpu
from warpcount.models.issue.kernels import check_runs_on
from warpcount.models.timing.predictor import Predictor
from warpcount.models.timing.residence import Caches, Residence
from warpcount.models.timing.summary import result_of
from warpcount.results.launch import LaunchResult
from warpcount.results.timing import TimeResult


def predict(
    gpu: Gpu, function: Function, launch: Launch, options: Options, caches: Caches | Residence, explains: bool
) -> TimeResult:
    """Of a launch that passed its check. Memory does not change. Only if it `explains` is there advice."""
    check_runs_on(function.code, gpu)
    residence = caches if isinstance(caches, Residence) else Residence(caches)
    predictor, launch = function.predictor(gpu), clusters.settled(function, launch)
    with predictor.simulating(launch, options, residence) as (replay, outcome):
        result = result_of(function.code, launch, replay, outcome, predictor.calibration)
        found = ranking.tried(function.code, launch, replay, outcome) if explains else []
    notes, sources = (*result.notes, *predictor.notes(launch, options)), sources_of(function.code) if explains else {}
    result = replace(result, caches=residence.kind, notes=notes, sources=sources)
    return (
        replace(result, advice=ranking.worth_mending(found), what_ifs=ranking.what_ifs(found)) if explains else result
    )


def examine(
    gpu: Gpu, function: Function, launch: Launch, options: Options, result: LaunchResult, has_run: bool
) -> counted.Examination:
    """Of a launch with that result. If it `has_run`, memory holds what it left, or may not be up to date."""
    launch = clusters.settled(function, launch)

    def predictor() -> Predictor:
        plan = function.load().plan(launch, options) if has_run else None
        if plan and plan.addresses_rest_on_data and (plan.reads_what_it_writes or not options.keeps_memory):
            raise InputError("The data that it ran on is no longer at hand. `warpcount count` can examine one launch.")
        return function.predictor(gpu)

    return counted.examine(function.code, launch, options, gpu, result, predictor)


def with_advice(gpu: Gpu, function: Function, launch: Launch, options: Options, result: LaunchResult) -> LaunchResult:
    """Of a launch that was counted, and left memory as it was."""
    code, found = function.code, examine(gpu, function, launch, options, result, has_run=False)
    has_lines = len(code.instructions) <= counted.LONGEST_CODE and any(one.source for one in code.instructions)
    lines = registers_by_line(code) if has_lines else ()
    return replace(result, advice=found.advice, advice_gap=found.gap, registers_by_line=lines)
