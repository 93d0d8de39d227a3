"""What `warpcount check` adds to a process's session."""

import math
from collections import deque
from collections.abc import Callable

from msgspec.structs import replace

from warpcount.checking.inspector import Inspector
from warpcount.checking.log import FindingLog
from warpcount.checking.streams import StreamRaces
from warpcount.checking.wording import finding
from warpcount.code.sources import SourceTree
from warpcount.device.context import Context
from warpcount.engine.execute.faults import global_bytes
from warpcount.host.callers import Callers
from warpcount.host.leaks import Leaks
from warpcount.host.ledger import Ledger
from warpcount.host.origins import Origin
from warpcount.host.transport.process import Process
from warpcount.results.check import Finding, Participant
from warpcount.results.common import SourceLine

QUARANTINED = 256
"""The freed buffers whose addresses are not used again, so that an access to one is found."""


class Checks:
    def __init__(
        self,
        log: FindingLog,
        process: Process,
        context: Context,
        ledger: Ledger,
        origin: Callable[[], Origin],
        tree: SourceTree,
    ) -> None:
        self._log, self._context, self._ledger, self._origin = log, context, ledger, origin
        memory = context.memory
        self.inspector = Inspector(memory.address_space, log, self._located)
        self._callers = Callers(process, tree)
        self.leaks = Leaks(memory, self._callers)
        memory.address_space.freed = deque(maxlen=QUARANTINED)
        memory.on_overrun = self._report_overrun
        memory.races.logged_at_first = math.inf  # a finding needs the very bytes
        memory.races.on_race = StreamRaces(self.inspector, memory.address_space).report

    def report_leaks(self) -> None:
        """As the process ends, or resets the device. After a fault it can free nothing."""
        for leak in () if self._context.fault else self.leaks.findings():
            self._log.add(replace(leak, test=self._origin().test), self._callers.texts)
        self._callers.close()

    def report_refusal(self, message: str, mend: str) -> None:
        """A kernel that never ran has not been checked, so that must not pass."""
        self.inspector.add(finding("bounds", "Launch refused", message, mend, self._caller()), self._callers.texts)

    def _caller(self) -> Participant:
        return Participant(action="calls", actor="the host", source=self._callers.lines(self._callers.frames()))

    def _report_overrun(self, address: int, size: int) -> None:
        place = global_bytes(address, size, self._context.memory.address_space)
        message, mend = f"A copy or set of {place} failed.", "Give its size in bytes, and at most what was allocated."
        self.inspector.add(finding("bounds", "Copy out of bounds", message, mend, self._caller()), self._callers.texts)

    def _located(self, finding: Finding) -> Finding:
        origin = self._origin()
        line = None if origin.line is None else self._ledger.lines.found[origin.line]
        is_in_launch = finding.participants[0].block is not None
        return replace(
            finding,
            launch=self._ledger.launched if is_in_launch else None,
            python_line=SourceLine(line.file, line.line) if line else None,
            test=origin.test,
        )
