"""Serves the calls of all of a program's processes, one call at a time. Each process has a context of its own."""

import contextlib
import gc
from collections.abc import Callable
from dataclasses import dataclass, field

from warpcount.certainty import programs
from warpcount.code.sources import SourceTree
from warpcount.device.errors import CudaError, Explained
from warpcount.engine.launch.kernel import get_ready
from warpcount.errors import InputError
from warpcount.gpus.devices import Gpu
from warpcount.host import contexts
from warpcount.host.calls import Call, StatusError, call_numbered
from warpcount.host.counting import Counting
from warpcount.host.executable import gpu_for
from warpcount.host.launch_queue import LaunchQueue
from warpcount.host.ledger import Ledger
from warpcount.host.runtime_api.graphs.unsafe import forbid_if_unsafe
from warpcount.host.session import Session
from warpcount.host.transport.channel import ProgramEnded
from warpcount.host.transport.process import Process
from warpcount.host.transport.tree import ProcessTree
from warpcount.native.layout.channel import InnerCall
from warpcount.native.layout.standins import NVML
from warpcount.results.launch import Doubt
from warpcount.results.program import ProcessSummary

_NOT_INITIALISED = 3
_UNASKED = {InnerCall.REGISTER, InnerCall.THREAD_STARTED, InnerCall.THREAD_JOINED, InnerCall.THREAD_WOKEN}
_UNASKED |= {InnerCall.MARK, InnerCall.SUBALLOCATIONS}
"""The stand-in makes these by itself."""
_NEED_NO_DEVICE = ("Version", "GetProcAddress", "EntryPoint", "GetErrorName", "GetErrorString")


@dataclass
class _Kin:
    """A process, for as long as what it has seen could reach another."""

    pid: int
    ancestors: list[int]
    seen: list[Doubt] = field(default_factory=list)

    def is_related(self, other: "_Kin") -> bool:
        return self.pid == other.pid or self.pid in other.ancestors or other.pid in self.ancestors


class Server:
    def __init__(
        self,
        name: str,
        gpu: Gpu | None,
        tree: ProcessTree,
        ledger: Ledger,
        counting: Counting,
        sources: SourceTree | None,
    ) -> None:
        self.gpu = gpu
        """If none was named, the first process to call CUDA decides."""
        self.processes = ledger.processes
        self.refusal = ""
        """Why the first process that had to be stopped was."""
        self.doubts: dict[Doubt, None] = {}
        """Why the program could make other launches beside a GPU."""
        self.on_first_call: Callable[[], None] = lambda: None
        self._name, self._tree, self._ledger, self._counting, self._sources = name, tree, ledger, counting, sources
        self._sessions: dict[Process, Session] = {}
        self._kin: list[_Kin] = []

    def serve(self) -> None:
        call_numbered(InnerCall.LAUNCH)  # its imports, while the program is still starting
        get_ready()
        for process in self._tree.callers():
            self._run_queues()
            if not process.is_closed:
                self._attend(process, self._serve_call)
        self._run_queues()
        for process in list(self._sessions):
            self._part_with(process)

    def _run_queues(self) -> None:
        """Those of all processes, so that launches are numbered in the order in which they were made."""
        for process in [process for process, session in self._sessions.items() if session.mapping.has_queued]:
            if not self._tree.interruption:
                self._attend(process, lambda session: session.state(LaunchQueue).run(session))

    def _attend(self, process: Process, work: Callable[[Session], None]) -> None:
        try:
            work(self._sessions.get(process) or self._greet(process))
        except InputError as error:
            self._stop(process, str(error))
        except (ProgramEnded, ConnectionError, ProcessLookupError):
            self._part_with(process)

    def _greet(self, process: Process) -> Session:
        if self.processes:
            gc.collect()  # or the mappings of a thousand ended tests would fill the address space
        try:
            path, command, kin = process.executable, process.command, _Kin(process.pid, process.ancestors())
        except OSError as error:
            raise ProgramEnded from error
        self.gpu = self.gpu or gpu_for(path)
        name, sources = path.name if kin.ancestors else self._name, self._sources or SourceTree([path])
        session = Session(name, len(self.processes), self.gpu, process, self._ledger, self._counting, sources)
        if not self.processes:
            self.on_first_call()
        self._sessions[process] = session
        self.processes.append(ProcessSummary(process.pid, next(iter(kin.ancestors), 0), command))
        self._kin.append(kin)
        for seen in [seen for other in self._kin if other.is_related(kin) for seen in other.seen]:
            session.memory.host_doubt.hear(seen)
        session.memory.host_doubt.on_learn = lambda seen: self._tell_relatives(kin, seen)
        return session

    def _tell_relatives(self, kin: _Kin, seen: Doubt) -> None:
        kin.seen.append(seen)
        for session in self._sessions.values():
            if kin.is_related(self._kin[session.number]):
                session.memory.host_doubt.hear(seen)

    def _serve_call(self, session: Session) -> None:
        program, context = session.program, session.context
        number, words = program.next_call()
        session.mapping.empty_queue()
        if number == InnerCall.ORIGIN:  # it gets no answer, and the call that it describes follows
            session.origins.hear(program.thread, program.payload, is_in_python=bool(words[0]))
            number, words = program.next_call()
        call = call_numbered(number)
        session.default_stream, session.release = call.default_stream, call.release
        if number not in _UNASKED:
            session.calls_made = session.last_calls[program.thread] = session.calls_made + 1
            if not session.mapping.watch.is_initialised and not self._initialises(session, call):
                program.answer(_NOT_INITIALISED)
                return
        session.guards.check()
        try:
            if context.sticky and call.needs_context:
                raise CudaError(context.sticky)
            contexts.admit(session, call)
            if context.graphs.captures.open:
                forbid_if_unsafe(session, call.name)
            answer = call.handler(session, *[convert(words[place]) for place, convert in call.arguments]) or 0
        except CudaError as error:
            if isinstance(error, Explained):
                self._ledger.note(error.reason)
            if not call.returns_status:
                raise InputError(f"The program was stopped because {call.name} failed.") from error
            answer = call.status_for(error.status)
        except StatusError as error:
            answer = error.status
        session.guards.update()
        program.answer(answer)

    def _initialises(self, session: Session, call: Call) -> bool:
        """Whether the call can go ahead. As on a GPU, a child forked from a user of the device cannot use it."""
        if call.standin == NVML or not call.returns_status or any(word in call.name for word in _NEED_NO_DEVICE):
            return True
        if not session.greeting.was_forked_late:
            session.mapping.watch.is_initialised = True
            return True
        self._ledger.note(
            "A process that was forked after its parent had initialised CUDA got an initialisation error, as on a "
            "GPU. Fork before the first CUDA call, or start the child with exec or spawn."
        )
        return False

    def _stop(self, process: Process, reason: str) -> None:
        """A wrapper goes on with its other work, as it would after any child's failure."""
        is_root = process.pid == self._tree.root.pid
        if not is_root and (session := self._sessions.get(process)):
            reason = f"In {session.name}: {reason}"
        if self.refusal and reason != self.refusal:
            self._ledger.note(reason)
        self.refusal = self.refusal or reason
        if is_root:
            self._tree.hurry()
        with contextlib.suppress(ConnectionError):
            process.channel.stop()
        self._part_with(process)

    def _part_with(self, process: Process) -> None:
        if session := self._sessions.pop(process, None):
            session.guards.close()
            if session.checks:
                session.checks.report_leaks()
            gave_up = map(programs.gave_up_polling, sorted(set(session.unfinished.values())))
            self.doubts |= dict.fromkeys(filter(None, [session.memory.host_doubt.steering, *gave_up]))
            if session.context.deferred and (skipped := session.context.deferred.note()):
                self._ledger.note(skipped)
            if session.holds_text:
                self._ledger.note(
                    "The program ended without waiting for what a kernel printed, so that is lost, as on a GPU."
                )
            if session.context.fault and not session.context.sticky:
                self._ledger.note(
                    "The program did not wait for the device after the fault, and so never learned of it."
                )
        self._tree.drop(process)
