"""Checks one launch for bugs."""

from collections.abc import Sequence

from msgspec.structs import replace

from warpcount.checking.inspector import Inspector
from warpcount.checking.log import FindingLog
from warpcount.checking.suppressions import parsed
from warpcount.code.names import demangle
from warpcount.device import launches
from warpcount.device.context import Context
from warpcount.device.errors import FAULTS, error_name
from warpcount.device.modules import Function
from warpcount.engine.inputs.launch import Launch
from warpcount.engine.planning.options import Options
from warpcount.errors import InputError, KernelFault
from warpcount.results.check import CheckResult
from warpcount.results.program import Fault


def check_launch(
    context: Context, function: Function, launch: Launch, options: Options, suppress: Sequence[str]
) -> CheckResult:
    for number, argument in enumerate(launch.arguments or ()):
        if not argument.known:
            raise InputError(
                f"Argument {number} is unknown, but a check needs every value and the size of every buffer. "
                "Give it, as in 'f32[1024]=normal'."
            )
    log, faults = FindingLog(parsed(suppress)), []
    inspector = Inspector(context.memory.address_space, log, lambda finding: finding)
    try:
        launches.run(context, function, launch, options._replace(inspect=inspector.launch))
    except KernelFault as fault:
        if not log.explains(str(fault)):
            faults.append(Fault(0, function.name, demangle(function.name), error_name(FAULTS[fault.kind]), str(fault)))
    return replace(log.result(function.label, function.code.arch), faults=tuple(faults))
