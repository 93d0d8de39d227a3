"""The launch calls."""

import struct
import time

from warpcount.device import clusters, launches
from warpcount.device.errors import CudaError, Status, error_name, require
from warpcount.device.graphs.operations import Kernel
from warpcount.engine.inputs.launch import Launch
from warpcount.host.calls import call, unsupported
from warpcount.host.execution import execute
from warpcount.host.launch_queue import LaunchQueue, Ticket
from warpcount.host.session import Session
from warpcount.native.layout.channel import Configuration, InnerCall, LaunchFlag, ParameterLayout, ParameterPlace
from warpcount.native.layout.declare import packing_of

CONFIGURATION = packing_of(Configuration)
_ATTRIBUTE = struct.Struct("=I4x64s")
_COOPERATIVE, _STARTS_EARLY = 2, 6
_SWITCHED_ON = struct.pack("=i", 1)
_HINTS = {0, 1, 3, 5, 8, 9, 10, 14, 16}
"""Launch attributes that can change only how long a kernel takes."""


@call(InnerCall.LAYOUT, needs_context=False)
def parameter_layout(session: Session, address: int) -> int:
    """The address of a ParameterLayout, or 0 if this is no kernel."""
    stub = session.registry.stub(address)
    if stub and not stub.layout:
        began = time.perf_counter()
        session.ledger.progress.begin("disassembling", stub.function.name)
        parameters = stub.function.code.parameters or ()
        session.ledger.progress.end()
        session.preparing += time.perf_counter() - began
        size = max((parameter.offset + parameter.size for parameter in parameters), default=0)
        places = b"".join(bytes(ParameterPlace(parameter.offset, parameter.size)) for parameter in parameters)
        stub.layout = session.mapping.keep(bytes(ParameterLayout(address, size, len(parameters))) + places)
    return stub.layout if stub else 0


@call(InnerCall.NESTED_TOO_DEEPLY, needs_context=False)
def nested_too_deeply(session: Session, depth: int) -> None:
    raise unsupported(f"a launch inside the arguments of {depth} others")


@call(InnerCall.LAUNCH)
def launch_kernel(session: Session, address: int, flags: int, release: int) -> None:
    session.release = 1 if flags & LaunchFlag.BY_DRIVER else release
    payload = session.program.payload
    x, y, z, width, height, depth, shared, stream, attributes, count = CONFIGURATION.unpack_from(payload)
    stub = session.stub(address)
    launch = Launch((x, y, z), (width, height, depth), shared, payload[CONFIGURATION.size :])
    asked = read_attributes(session, attributes, count) if count else {}
    if count:
        launch = clusters.with_attributes(launch, asked)
    if flags & LaunchFlag.COOPERATIVE:
        asked[_COOPERATIVE] = _SWITCHED_ON
    together = _COOPERATIVE in asked
    overlaps = _STARTS_EARLY in asked and not any("ACQBULK" in one.text for one in stub.function.code.instructions)
    try:
        require(not flags & LaunchFlag.LACKS_ARGUMENTS, reason="It has no arguments.")
        launches.check(session.context, stub.function, launch, together)
    except CudaError as error:
        if error.status == Status.INVALID_CONFIGURATION and session.release != 12:
            error.status = Status.INVALID_VALUE
        if session.context.graphs.captures.open and (capture := session.stream(stream).capture):
            capture.is_invalid = True
        session.ledger.refused += 1
        failure = f"A launch of {stub.function.label} failed with {error_name(error.status)}."
        if session.checks:
            session.checks.report_refusal(failure, error.reason)
        else:
            session.ledger.note(f"{failure} {error.reason}")
        raise
    session.note_clock()
    if not session.context.graphs.captures.open:
        if stub.was_brief and not together:
            _let_program_go_on(session, Ticket(stub, launch, session.stream(stream)), may_queue=not count)
    elif session.captures(stream, Kernel(address, stub.function, launch, asked)):
        return
    session.submit(stream, lambda: execute(session, stub, launch, together, overlaps))


def _let_program_go_on(session: Session, ticket: Ticket, may_queue: bool) -> None:
    """Waking it costs as much as a brief launch, so the two overlap, unless it could watch the kernel work."""
    if not session.memory.visible:
        session.program.catch_up()
        session.program.answer(0, session.state(LaunchQueue).admit(session, ticket) if may_queue else 0)


def read_attributes(session: Session, address: int, count: int) -> dict[int, bytes]:
    """Switches that are off are left out."""
    asked = {}
    for kind, value in _ATTRIBUTE.iter_unpack(session.program.load(address, count * _ATTRIBUTE.size)):
        require_supported("cudaLaunchKernelEx", kind)
        if kind not in (_COOPERATIVE, _STARTS_EARLY) or any(value[: len(_SWITCHED_ON)]):
            asked[kind] = value
    return asked


def require_supported(name: str, attribute: int) -> None:
    if attribute not in _HINTS | {_COOPERATIVE, clusters.SIZE_ATTRIBUTE, _STARTS_EARLY}:
        raise unsupported(f"{name} with launch attribute {attribute}")
