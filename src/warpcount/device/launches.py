"""Launches: checked as the driver checks them, and then run by the engine."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from msgspec.structs import replace

from warpcount.device import clusters, occupancy
from warpcount.device.context import Context
from warpcount.device.errors import Status, require
from warpcount.device.memory import Kind, Memory
from warpcount.device.modules import Function
from warpcount.engine.inputs.launch import Dimensions, Launch
from warpcount.engine.launch.outcome import Outcome
from warpcount.engine.planning.options import Options
from warpcount.models.trace import Tracer
from warpcount.results.launch import LaunchResult

_COOPERATIVE_TURN = 300
"""Short, because a block that spins in a loop that is not known as a wait counts all of its turn."""
_WORKSPACE_SIZE = 8
_MOST_ACCEPTED = 1024
_HOST_GRACE = 3.0

Repeater = Callable[[bytes], Outcome | None]


def check(context: Context, function: Function, launch: Launch, cooperative: bool = False) -> None:
    """Raises the error that a GPU gives, with a reason that names the mend."""
    configuration = (launch[:3], cooperative, function.settings.dynamic_shared)
    clusters.check(context.gpu, function, launch)
    if configuration in function.accepted:
        return
    gpu, code = context.gpu, function.code
    arch, threads = gpu.architecture, math.prod(launch.block)
    for what, given, most in (("grid", launch.grid, arch.max_grid), ("block", launch.block, arch.max_block)):
        require(
            all(0 < size <= limit for size, limit in zip(given, most, strict=True)),
            Status.INVALID_CONFIGURATION,
            f"No GPU launches a {what} of {_spelt(given)}. Use sizes from 1 up to {_spelt(most)}.",
        )
    require(
        threads <= arch.threads_per_block,
        Status.INVALID_CONFIGURATION,
        f"No GPU launches a block of {threads:,} threads. Use at most {arch.threads_per_block:,}.",
    )
    require(
        threads <= (code.max_threads or threads),
        reason=f"The kernel's launch bounds allow {code.max_threads} threads, not {threads}. Use a smaller block.",
    )
    required = code.required_block or launch.block
    require(
        launch.block == required, reason=f"The kernel was compiled for one block size only. Use {_spelt(required)}."
    )
    room = occupancy.dynamic_shared_limit(gpu, function)
    require(
        0 <= launch.shared <= room,
        reason=f"{launch.shared:,} bytes of dynamic shared memory are too many for the kernel. Use 0 to {room:,}.",
    )
    most_threads = occupancy.most_threads(gpu, code.registers)
    require(
        threads <= most_threads,
        Status.LAUNCH_OUT_OF_RESOURCES,
        f"{threads} threads cannot each have {code.registers} registers. Use at most {most_threads} threads.",
    )
    if cooperative:
        resident = gpu.sms * occupancy.blocks_per_sm(gpu, function, threads, launch.shared, 0)
        reason = f"Only {resident:,} blocks fit at once. Use no more."
        require(launch.blocks <= resident, Status.COOPERATIVE_LAUNCH_TOO_LARGE, reason)
    if len(function.accepted) < _MOST_ACCEPTED:
        function.accepted.add(configuration)


def run(context: Context, function: Function, launch: Launch, options: Options) -> LaunchResult:
    """A launch that passed `check`."""
    return submit(context, function, launch, options).result


def submit(context: Context, function: Function, launch: Launch, options: Options) -> Outcome:
    """The same, for a client that has streams."""
    memory = context.memory
    if memory.visible:
        options = options._replace(host_grace=_HOST_GRACE)
    if context.deferred:
        sized, run = clusters.settled(function, launch), partial(_run_unless_settled, context)
        outcome = context.deferred.launch(function, sized, options, bool(context.clock), run)
    else:
        outcome = (_run_unless_settled if context.settled else _run)(context, function, launch, options)
    return _with_host_doubt(memory, function, launch.parameters, outcome) if options.keeps_memory else outcome


def repeater(context: Context, function: Function, launch: Launch, options: Options) -> Repeater | None:
    """A quick `submit` of such a launch with other arguments. Where that gives None, it has done nothing."""
    memory = context.memory
    is_plain = not (memory.visible or context.deferred or context.clock)
    alike = function.load().repeats.like(clusters.settled(function, launch), options) if is_plain else None
    if alike is None:
        return None
    judged: dict[bytes, tuple[Outcome, Outcome]] = {}

    def repeat(parameters: bytes) -> Outcome | None:
        if (outcome := alike.run(parameters)) is None:
            return None
        last = judged.get(parameters)
        if not last or last[0] is not outcome:
            last = judged[parameters] = outcome, _with_host_doubt(memory, function, parameters, outcome)
        return last[1]

    return repeat


def _with_host_doubt(memory: Memory, function: Function, parameters: bytes, outcome: Outcome) -> Outcome:
    result, written, footprint = outcome
    arguments = [parameters[place] for place in function.load().argument_bytes]
    result = memory.host_doubt.launched(result, arguments, written)
    for array in written if memory.visible else ():
        if buffer := memory.visible.get(array.taints):
            memory.host_doubt.kernel_wrote(array.taints, buffer.data.tobytes)
    return outcome if result is outcome.result else Outcome(result, written, footprint)


def _run(context: Context, function: Function, launch: Launch, options: Options) -> Outcome:
    if function.module.fatbin and function.code.uses_device_runtime:
        from warpcount.device.nested.family import Family  # which few kernels need

        return Family(context, options, check).run(function, launch)
    return function.load().launch(clusters.settled(function, launch), options)


def _run_unless_settled(context: Context, function: Function, launch: Launch, options: Options) -> Outcome:
    assert context.settled
    outcome = context.settled.outcome_of(function, launch, options)
    times = context.clock and context.clock.launch(function, launch, options, has_same_data=bool(outcome))
    if outcome is None:
        outcome = _run(context, function, launch, options)
        context.settled.ran(function, launch, options, outcome)
    if not times:
        return outcome
    result = outcome.result
    own = result.own_metrics and result.own_metrics | times
    return outcome._replace(result=replace(result, metrics=result.metrics | times, own_metrics=own))


def submit_cooperatively(context: Context, function: Function, launch: Launch, options: Options) -> Outcome:
    with cooperatively(context, launch, options) as together:
        return submit(context, function, *together)


@contextmanager
def cooperatively(context: Context, launch: Launch, options: Options) -> Iterator[tuple[Launch, Options]]:
    workspace = context.memory.allocate_variable("the grid's barrier", _WORKSPACE_SIZE, Kind.DEVICE)
    try:
        yield launch._replace(workspace=workspace.address), options._replace(turn=_COOPERATIVE_TURN)
    finally:
        context.memory.free(workspace)


def run_traced(
    context: Context, function: Function, launch: Launch, options: Options, block: Dimensions, warp: int
) -> LaunchResult:
    """The warp is followed first, on copies, so that both passes start from the same memory."""
    tracer = Tracer(function.load().literal_dependences, block, warp)
    settled, tracing = clusters.settled(function, launch), options._replace(observer=tracer, keeps_memory=False)
    rests_on_others = function.load().plan(settled, tracing).blocks_interact
    function.load().observe(settled, tracing, None if rests_on_others else [settled.cluster_of(block)])
    return replace(run(context, function, launch, options), trace=tracer.trace())


def _spelt(dimensions: Dimensions) -> str:
    return " x ".join(f"{size:,}" for size in dimensions)
