"""Launches that the program has made without waiting for an answer.

When a brief launch has been accepted, the stand-in gets a ticket for it. Until the program's next other call, it only
writes the ticket and the arguments of each such launch to shared memory. They are run before any call is served.
"""

from collections import defaultdict
from typing import NamedTuple

from warpcount.certainty.footprints import Footprint
from warpcount.device import launches
from warpcount.device.launches import Repeater
from warpcount.device.streams import Stream
from warpcount.engine.inputs.launch import Launch
from warpcount.engine.launch.outcome import Outcome
from warpcount.engine.planning.options import Options
from warpcount.host.execution import execute
from warpcount.host.registry import Stub
from warpcount.host.session import Session
from warpcount.native.layout.channel import MAX_TICKETS


class Ticket(NamedTuple):
    stub: Stub
    launch: Launch
    stream: Stream


class LaunchQueue:
    def __init__(self) -> None:
        self._tickets: list[Ticket] = []
        self._options: Options | None = None
        """Of the last launch that went the long way, for the repeats that follow it."""
        self._repeaters: dict[int, Repeater] = {}
        self._repeated: list[tuple[int, Outcome]] = []
        """Those that have run and are not yet in the books, each with its ticket."""

    def admit(self, session: Session, ticket: Ticket) -> int:
        """Gives its number, from 1. The stand-in keeps those before it."""
        del self._tickets[session.program.tickets % MAX_TICKETS :]
        self._tickets.append(ticket)
        return len(self._tickets)

    def run(self, session: Session) -> None:
        sizes = [len(ticket.launch.parameters) for ticket in self._tickets]
        entries, end = session.mapping.take_queued(), 0
        while end < len(entries):
            index, start = entries[end], end + 1
            end = start + sizes[index]
            session.calls_made += 1
            repeat = self._repeaters.get(index) or self._find_repeater(session, index)
            if repeat and (outcome := repeat(entries[start:end])):
                self._repeated.append((index, outcome))
            else:
                self._book(session)
                self._execute(session, self._tickets[index], entries[start:end])
        self._book(session)
        session.last_calls[session.program.thread] = session.calls_made

    def _find_repeater(self, session: Session, index: int) -> Repeater | None:
        stub, launch, stream = self._tickets[index]
        # The options of a launch that counts memory are its own.
        if not self._options or stream is not session.context.serving or session.counting.memory:
            return None
        if repeat := launches.repeater(session.context, stub.function, launch, self._options._replace(inspect=None)):
            if session.checks:
                repeat = session.checks.inspector.only_if_checked(stub.function.load(), launch, repeat)
            self._repeaters[index] = repeat
        return repeat

    def _execute(self, session: Session, ticket: Ticket, parameters: bytes) -> None:
        def work() -> None:
            self._options = execute(session, ticket.stub, ticket.launch._replace(parameters=parameters), False, False)

        session.context.submit(ticket.stream, work, session.program.thread)

    def _book(self, session: Session) -> None:
        """The repeats followed the last launch in its stream. Had any work run beside them, none would be one."""
        repeated, self._repeated, self._repeaters, self._options = self._repeated, [], {}, None
        if not repeated:
            return
        ledger, origin, blocks = session.ledger, session.origin(), session.blocks()
        alike: dict[int, list[int]] = defaultdict(list)
        first = ledger.launched
        for launch, (_, outcome) in enumerate(repeated, first):
            result = outcome.result
            ledger.add(result, origin, ledger.chooses_next(result.kernel, origin, session.is_paused), blocks)
            alike[id(outcome)].append(launch)
        works: dict[tuple[str, Footprint], list[int]] = defaultdict(list)
        for numbers in alike.values():
            ticket, outcome = repeated[numbers[0] - first]
            works[self._tickets[ticket].stub.function.label, outcome.footprint] += numbers
        session.memory.races.touch_in_turn(works, first)
        session.doubt_blocks(blocks)
