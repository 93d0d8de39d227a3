"""Where a framework's own allocator has put its arrays."""

from warpcount.certainty.ranges import BLANK
from warpcount.host.calls import call
from warpcount.host.session import Session
from warpcount.native.layout.channel import InnerCall, Suballocation
from warpcount.native.layout.declare import packing_of

_SUBALLOCATION = packing_of(Suballocation)


@call(InnerCall.SUBALLOCATIONS, needs_context=False)
def suballocations(session: Session) -> None:
    for start, size in _SUBALLOCATION.iter_unpack(session.program.payload):
        if buffer := session.memory.find(start):
            session.memory.host_doubt.sized(size)
            place = start - buffer.address, min(start + size, buffer.end) - buffer.address
            buffer.allocation.suballocations.add(*place)
            if session.checks:  # what an earlier array left there is not this one's
                buffer.allocation.taints.set(*place, BLANK)
