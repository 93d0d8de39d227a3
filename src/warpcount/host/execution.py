"""Runs a launch that has been accepted, and enters it in the books."""

import time

from msgspec.structs import replace

from warpcount.code.names import demangle
from warpcount.device import launches
from warpcount.device.errors import error_name
from warpcount.device.modules import Function
from warpcount.device.properties import Limit
from warpcount.engine.execute.syscalls import AssertionFailed
from warpcount.engine.inputs.launch import Launch
from warpcount.engine.launch.outcome import Outcome
from warpcount.engine.planning.options import DEFAULT_STACK, Options
from warpcount.errors import InputError, KernelFault
from warpcount.host import adviser
from warpcount.host.registry import Stub
from warpcount.host.session import Session
from warpcount.host.transport.mirrors import write_back
from warpcount.results.launch import TOTAL, LaunchResult
from warpcount.results.program import Fault

_BRIEF = 100_000
"""Warp instructions."""


def execute(session: Session, stub: Stub, launch: Launch, cooperative: bool, overlaps: bool) -> Options | None:
    """Gives the options that it ran with, or None if it faulted.

    If it `overlaps`, it may start before the launch ahead of it has ended, and does not wait for that.
    """
    ledger, function = session.ledger, stub.function
    began = 0 if stub.was_brief else time.perf_counter()
    origin, blocks = session.origin(), session.blocks()
    is_chosen = ledger.chooses_next(function.name, origin, session.is_paused)
    count_memory = session.counting.memory and (is_chosen or bool(blocks))
    session.program.catch_up()
    fetched = (
        session.mirrors.fetch(session.program, launch.parameters, stub.follows_pointers) if session.mirrors else []
    )
    if session.untouched:
        _review_untouched(session, stub, launch)
    options = _options(session, function, count_memory, is_chosen)
    try:
        result, _, footprint = _run(session, function, launch, cooperative, options)
    except KernelFault as fault:
        _report(session, function, fault)
        return None
    except InputError as error:
        raise InputError(
            f"The program was stopped at launch {ledger.launched}, of {function.label}: "
            + str(error).replace("Counting without executing", "`warpcount count`")
        ) from error
    write_back(session.program, fetched)
    stub.was_brief = (result.metrics[TOTAL] or 0) < _BRIEF
    if began and stub.was_brief:  # or a loop that runs for a set time would end at once, and seem not to be one
        session.preparing += time.perf_counter() - began
    if result.output:
        session.hold_text(result.output)
        result = replace(
            result, output=result.output.encode(errors="surrogateescape").decode(errors="backslashreplace")
        )
    for note in result.notes if function.code.uses_device_runtime else ():
        ledger.note(note)
    stub.follows_pointers = not footprint.reach or footprint.reach.follows_pointers
    ledger.add(result, origin, is_chosen, blocks)
    session.doubt_blocks(blocks)
    races = session.memory.races
    (races.overlap_previous if overlaps else races.touch)(function.label, footprint, ledger.launched - 1)
    if is_chosen and session.counting.advises and (result.metrics[TOTAL] or 0) >= adviser.LEAST_INSTRUCTIONS:
        _examine(session, function, launch, options, result)
    return options


def _examine(session: Session, function: Function, launch: Launch, options: Options, result: LaunchResult) -> None:
    began = time.perf_counter()
    options = options._replace(observer=None, logs_bytes=False, keeps_memory=not session.context.deferred)
    session.ledger.adviser.consider(session.gpu, function, launch, options, result)
    session.preparing += time.perf_counter() - began


def _review_untouched(session: Session, stub: Stub, launch: Launch) -> None:
    words = memoryview(launch.parameters)[: len(launch.parameters) & -8].cast("Q")
    for buffer in list(session.untouched) if stub.follows_pointers else map(session.memory.find, words):
        session.untouched.review(buffer)


def _report(session: Session, function: Function, fault: KernelFault) -> None:
    status = session.context.record_fault(fault)
    if fault.output:
        session.hold_text(fault.output)
    if isinstance(fault.__cause__, AssertionFailed):
        session.hold_text(fault.__cause__.diagnostic, is_error=True)
    name, message = function.name, str(fault).replace("--stack", "cudaLimitStackSize")
    session.ledger.add_fault(
        Fault(session.ledger.launched, name, demangle(name), error_name(status), message), session.blocks()
    )


def _options(session: Session, function: Function, count_memory: bool, is_chosen: bool) -> Options:
    counting, context = session.counting, session.context
    return Options(
        function.traffic if count_memory else None,
        counting.threads,
        counting.budget,
        session.gpu.name,
        session.report_progress,
        context.preferences.limits.get(Limit.STACK, DEFAULT_STACK),
        forgives_stray_reads=True,
        logs_bytes=context.needs_bytes(),
        inspect=session.checks.inspector.launch if session.checks and is_chosen else None,
    )


def _run(session: Session, function: Function, launch: Launch, cooperative: bool, options: Options) -> Outcome:
    process, context, progress = session.process, session.context, session.ledger.progress
    progress.begin("running" if function.is_loaded else "compiling", function.name)
    try:
        process.in_kernel = True
        return (launches.submit_cooperatively if cooperative else launches.submit)(context, function, launch, options)
    finally:
        process.in_kernel = False
        progress.end()
