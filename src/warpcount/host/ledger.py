"""Numbers a run's launches, and hands each to those who want it: the report, and any open `profile()` block."""

from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, field

from warpcount.code.names import candidates
from warpcount.host.adviser import Adviser
from warpcount.host.choice import Choice
from warpcount.host.origins import Lines, Origin, Tests
from warpcount.host.selection import Selection
from warpcount.results.launch import TOTAL, Doubt, LaunchResult
from warpcount.results.names import demangle
from warpcount.results.program import Fault, LibraryCall, ProcessSummary
from warpcount.results.progress import Progress
from warpcount.results.short_names import short_name
from warpcount.results.words import listed

_MOST_NOTES = 20
_MOST_NAMES = 12


@dataclass
class Block:
    """It takes every launch of a process and of its descendants, whatever the options choose."""

    pid: int
    selection: Selection
    doubts: dict[Doubt, None] = field(default_factory=dict)
    """On its total."""
    encoded: bytes = b""


class Ledger:
    def __init__(
        self, choice: Choice, on_launch: Callable[[LaunchResult], None] | None = None, progress: Progress | None = None
    ) -> None:
        self.launched = 0
        self.refused = 0
        self.processes: list[ProcessSummary] = []
        self.lines = Lines()
        self.tests = Tests(self.note)
        self.chosen = Selection(self.lines)
        self.adviser = Adviser()
        self.blocks: dict[int, Block] = {}
        self.progress = progress or Progress()
        self._choice = choice
        self._on_launch = on_launch
        self._matched = self._admitted = 0
        self._notes: dict[str, None] = {}
        self._kernels: Counter[str] = Counter()
        self._ranges: dict[str, None] = {}
        """Some that the filters turned away, as a filter would name them."""

    def note(self, text: str) -> None:
        if len(self._notes) < _MOST_NOTES:
            self._notes[text] = None

    def notes(self) -> list[str]:
        notes, choice = list(self._notes), self._choice
        if choice.kernel and self._kernels and not any(map(choice.matches, self._kernels)):
            notes.append(f"No launched kernel matches {choice.kernel}. They are: {_names(self._kernels)}.")
        if choice.included and self._kernels and not self._admitted:
            seen = f"The ranges were {listed(self._ranges, _MOST_NAMES)}" if self._ranges else "None was in any range"
            notes.append(
                f"The NVTX filters chose no launch. {seen}. NAME/ is a push/pop range, and NAME a start/end one."
            )
        return notes

    def blocks_of(self, lineage: Collection[int]) -> list[Block]:
        return [block for block in self.blocks.values() if block.pid in lineage]

    def chooses_next(self, kernel: str, origin: Origin, is_paused: bool) -> bool:
        self._kernels[kernel] += 1
        if is_paused:
            self.note("Launches between cudaProfilerStop and cudaProfilerStart are left out, as in Nsight Compute.")
        if not self._admits(origin) or is_paused or not self._choice.matches(kernel):
            return False
        self._matched += 1
        return self._choice.takes(self._matched - 1)

    def add(self, result: LaunchResult, origin: Origin, is_chosen: bool, blocks: Collection[Block] = ()) -> None:
        if is_chosen:
            if self._on_launch:
                self._on_launch(result)
            self.chosen.add(self.launched, result, origin)
        for block in blocks:
            block.selection.add(self.launched, result, origin)
        self.progress.launches = self.launched = self.launched + 1
        self.progress.instructions += result.metrics[TOTAL] or 0

    def add_library_call(self, call: LibraryCall, origin: Origin, is_paused: bool, blocks: Collection[Block]) -> None:
        if self._admits(origin) and not is_paused:
            self.chosen.attribution.add_library_call(call, origin)
        for block in blocks:
            block.selection.attribution.add_library_call(call, origin)

    def add_fault(self, fault: Fault, blocks: Collection[Block]) -> None:
        for selection in (self.chosen, *(block.selection for block in blocks)):
            selection.faults.append(fault)

    def doubt(self, number: int, doubt: Doubt) -> None:
        """On a launch that has been added."""
        for selection in (self.chosen, *(block.selection for block in self.blocks.values())):
            selection.doubt(number, doubt)

    def _admits(self, origin: Origin) -> bool:
        if self._choice.admits(origin.ranges):
            self._admitted += 1
            return True
        for one in origin.ranges if len(self._ranges) <= _MOST_NAMES else ():
            self._ranges[f"{one.domain}{'@' * bool(one.domain)}{one.name}{'/' * (one.thread is not None)}"] = None
        return False


def _names(kernels: Collection[str]) -> str:
    """As `--kernel` takes them."""
    if all(short_name(name) == name for name in map(demangle, kernels)):
        return candidates(kernels)
    names = list(dict.fromkeys(short_name(demangle(name)) for name in kernels))
    rest = len(names) - _MOST_NAMES
    return "; ".join(names[:_MOST_NAMES]) + (f"; and {rest} more" if rest > 0 else "")
