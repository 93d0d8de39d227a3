"""Findings for races between launches, copies and the host, which `certainty/races.py` notices."""

from collections.abc import Mapping, Sequence

from warpcount.certainty.footprints import Part
from warpcount.certainty.pending import Pending
from warpcount.certainty.races import shared
from warpcount.checking.inspector import Inspector
from warpcount.checking.log import in_kernel
from warpcount.checking.wording import action_of, finding, participant
from warpcount.code.model import KernelCode
from warpcount.engine.inputs.memory import AddressSpace
from warpcount.ir.spaces import Space
from warpcount.results.check import Participant

_HOST_MEND = "Wait for the stream, or for an event after the work, before the host touches that memory."
_MEND = "Order the two with an event and cudaStreamWaitEvent, or put them in one stream."


class _Side:
    """What some work does with bytes that other work touches too."""

    def __init__(self, inspector: Inspector, work: Pending, part: Part) -> None:
        writes = bool(shared([part], work.footprint.writes))
        self.participant = Participant(action="writes" if writes else "reads", actor=work.label)
        self.code: KernelCode | None = None
        self.is_atomic = False
        # Where nothing could overlap a launch, only its allocations were noted.
        touched = (each for each in work.footprint.reads + work.footprint.writes if each.taints is part.taints)
        reach = work.footprint.reach
        self.is_certain = all(each.packed for each in touched) and (not reach or reach in inspector.plans)
        if reach and (known := inspector.plans.get(reach)):
            watcher, plan = known
            rules, self.code = watcher.rules(plan), plan.dependences.code
            buffers = {None, *(number for number, each in enumerate(work.footprint.named) if each is part.taints)}
            sites = [site for site in rules.accesses if any(one.buffer in buffers for one in rules.global_places(site))]
            self.is_atomic = bool(sites) and all(rules.table[site].scope or rules.table[site].polls for site in sites)
            for site in sorted(sites, key=lambda site: (action_of(rules, site, Space.GLOBAL) == "reads") == writes)[:1]:
                self.participant = participant(
                    self.participant.action, f"the kernel {work.label}", self.code.instructions[site]
                )


class StreamRaces:
    def __init__(self, inspector: Inspector, memory: AddressSpace) -> None:
        self._inspector, self._memory = inspector, memory
        self._seen: set[object] = set()

    def report(self, earlier: Pending, later: Pending | bool, parts: Sequence[Part], rivals: str) -> None:
        """As `Races.on_race`."""
        for part in parts:
            key = earlier.label, later if isinstance(later, bool) else later.label, part.taints
            if key not in self._seen and self._report(earlier, later, part, rivals):
                self._seen.add(key)

    def _report(self, earlier: Pending, later: Pending | bool, part: Part, rivals: str) -> bool:
        sides = [_Side(self._inspector, work, part) for work in (earlier, later) if isinstance(work, Pending)]
        if not all(side.is_certain for side in sides):
            return False
        if all(side.is_atomic for side in sides):
            return True
        host = Participant(action="writes" if later else "reads", actor="the host")
        first, second = [*(side.participant for side in sides), host][:2]
        buffer = next((each.name for each in self._memory.allocations if each.taints is part.taints), "a freed buffer")
        message = (
            f"{first.actor} {first.action} what {second.actor} {second.action} in {buffer}, and nothing orders the two."
        )
        title, mend = (f"Race between {rivals}", _MEND) if rivals else ("Race with the host", _HOST_MEND)
        found = finding("race", title, message, mend, first, second)
        codes = [side.code for side in sides if side.code]
        texts: list[Mapping[str, Sequence[str]]] = [code.source_texts for code in codes]
        self._inspector.add(in_kernel(found, codes[-1]) if codes else found, *texts)
        return True
