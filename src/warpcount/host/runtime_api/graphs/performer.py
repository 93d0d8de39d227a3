"""Carries out a graph's nodes as the same calls in a stream would be."""

from warpcount.device import transfers
from warpcount.device.errors import CudaError, Status, require
from warpcount.device.graphs.operations import (
    Attribute,
    ClientOperation,
    EventRecord,
    HostFunction,
    Kernel,
    Memcpy,
    Memset,
)
from warpcount.host.execution import execute
from warpcount.host.runtime_api import copies, streams
from warpcount.host.session import Session


class Performer:
    def __init__(self, session: Session) -> None:
        self._session = session

    def before_choice(self) -> int:
        self._session.process.check_alive()
        return self._session.ledger.launched - 1

    def perform(self, operation: ClientOperation) -> None:
        """Addresses and handles are looked up anew, since the program may have freed what they stood for."""
        session = self._session
        if session.context.forks or not isinstance(operation, HostFunction | EventRecord):
            session.finish_callbacks()  # before later work guards the memory that they may use
        try:
            match operation:
                case Kernel(handle, function, configuration):
                    stub = session.stub(handle)
                    require(stub.function is function)
                    execute(session, stub, configuration, bool(operation.number(Attribute.COOPERATIVE)), False)
                case Memcpy(to, source, extent, direction):
                    target, origin = copies.sides(session, to, source, extent, direction)
                    copies.move(session, target, origin, extent)
                    if target.buffer is None:  # from where a later node may upload it again
                        session.memory.host_doubt.may_look()
                case Memset(to, value, extent, element):
                    target = transfers.side(session.memory, to, extent, on_device=True)
                    transfers.fill(session.memory, session.mapping, target, value, extent, element)
                case HostFunction(address, data):
                    session.call_back(address, data)
                case EventRecord(event) if event in session.context.events:
                    streams.stamp(session, session.context.events[event])
        except CudaError:
            session.context.fault = Status.ILLEGAL_ADDRESS
            session.ledger.note(
                f"A graph's {operation.type.name.lower()} node uses memory or a module that has been freed. "
                "Keep them for as long as the graph is launched."
            )
