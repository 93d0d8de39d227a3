"""Turns what the native checker found, and the engine's faults, into findings."""

from collections.abc import Sequence

from warpcount.checking.rules import Rules
from warpcount.code.model import Instruction, KernelCode
from warpcount.engine.execute.faults import global_bytes
from warpcount.engine.inputs.launch import Dimensions, Launch
from warpcount.engine.inputs.memory import AddressSpace, Array
from warpcount.engine.planning.plan import Plan
from warpcount.errors import KernelFault
from warpcount.ir.operations import Atomic, Store
from warpcount.ir.spaces import LANES, RANK_SHIFT, Space
from warpcount.native.layout.checks import ASYNC_COPY, Distance, Hazard, HazardKind, Party
from warpcount.results.check import Finding, FindingKind, Participant
from warpcount.results.common import users_line
from warpcount.results.words import plural

_SAME_BARRIER = "Make all threads of the block reach the same __syncthreads(), outside any condition that differs."
_WRITE_FIRST = {
    Space.GLOBAL: "Fill the buffer first, with a copy, a memset or a kernel, or keep the read within what was filled.",
    Space.SHARED: "Shared memory does not start as zeros. Write it, and synchronise, before it is read.",
    Space.LOCAL: "Initialise the array, or keep the index within what was written.",
}
_RIVALS = {
    Distance.WARP: ("within a warp", "Put a __syncwarp() between the two accesses."),
    Distance.BLOCK: ("between warps", "Put a __syncthreads() between the two accesses."),
    Distance.CLUSTER: ("between blocks", "Put a cluster.sync() between the two accesses."),
    Distance.GRID: (
        "between blocks",
        "Use atomics, or separate launches. A flag passes data on only after a __threadfence().",
    ),
}
_KEEP_INSIDE = "Check the index against the array's length, and the size that was allocated."
_FAULTS: dict[str, tuple[FindingKind, str, str, str]] = {
    "address": ("bounds", "Access out of bounds", "accesses", _KEEP_INSIDE),
    "misaligned": ("bounds", "Misaligned access", "accesses", "Align the address to the size of the access."),
    "stack": ("bounds", "Stack overflow", "accesses", "Check the indices of local arrays, and the depth of recursion."),
    "deadlock": ("barrier", "Deadlock", "waits", "Make every thread that is waited for arrive."),
}


def finding(kind: FindingKind, title: str, message: str, mend: str, *participants: Participant) -> Finding:
    lines = filter(None, (users_line(one.source) for one in participants))
    message = message[0].upper() + message[1:]
    return Finding(
        kind=kind,
        title=title,
        message=message,
        mend=mend,
        source=tuple(dict.fromkeys(lines)),
        participants=participants,
    )


def participant(
    action: str,
    actor: str,
    instruction: Instruction,
    block: tuple[int, ...] | None = None,
    thread: tuple[int, ...] | None = None,
) -> Participant:
    return Participant(
        action=action,
        actor=actor,
        block=block,
        thread=thread,
        address=instruction.address,
        instruction=instruction.text,
        source=instruction.source,
    )


def of_fault(code: KernelCode, rules: Rules, fault: KernelFault) -> Finding | None:
    """None for those of no kind that is checked for, such as a failed assertion."""
    is_absent_block = str(fault).startswith("Absent block")
    if fault.culprit is None or not (fault.kind in _FAULTS or is_absent_block):
        return None
    kind, title, action, mend = _FAULTS.get(fault.kind, _FAULTS["address"])
    site, block, thread = fault.culprit
    instruction = code.instructions[site]
    if kind == "bounds" and len(rules.accesses.get(site, ())) == 1:
        action = action_of(rules, site, rules.accesses[site][0].value.access.space)
    message = (
        str(fault).removeprefix("Out of bounds: ").removeprefix("Deadlock: ").replace(" accesses ", f" {action} ", 1)
    )
    for place in (f", in {instruction.place}", f" in {instruction.place}", f" at {instruction.place}"):
        message = message.replace(place, "")
    culprit = participant(action, _thread_name(thread, block), instruction, block, thread)
    return finding(kind, title, f"{message} That ended the launch.", mend, culprit)


def action_of(rules: Rules, site: int, space: Space) -> str:
    """A copy reads one space and writes another."""
    effects = [access.value.access for access in rules.accesses[site]]
    effects = [effect for effect in effects if effect.space != Space.MBARRIER] or effects
    here = [
        one for one in effects if one.space == Space.GENERIC or (one.space == Space.GLOBAL) == (space == Space.GLOBAL)
    ]
    if any(isinstance(effect, Atomic) for effect in here):
        return "atomically updates"
    return "writes" if any(isinstance(effect, Store) for effect in here) else "reads"


class Wording:
    """For one launch."""

    def __init__(self, plan: Plan, rules: Rules, launch: Launch, memory: AddressSpace, arrays: Sequence[Array]) -> None:
        self._rules, self._launch, self._memory, self._arrays = rules, launch, memory, arrays
        self._instructions, arch = plan.dependences.code.instructions, plan.dependences.arch
        self._reserved = arch.reserved_shared * arch.reserved_shared_comes_first

    def finding(self, hazard: Hazard) -> Finding:
        kind, space = HazardKind(hazard.kind), Space(hazard.space)
        if kind is HazardKind.RACE:
            return self._race(hazard, space)
        if kind > HazardKind.UNWRITTEN_UPDATE:
            return self._misuse(hazard, kind)
        one = self._participant(hazard.parties[1], action_of(self._rules, hazard.parties[1].site, space))
        access = f"{one.actor} {one.action} {self._bytes(hazard)}"
        if kind in (HazardKind.OUTSIDE, HazardKind.PAST_ARRAY):
            return finding("bounds", "Access out of bounds", f"{access}.", _KEEP_INSIDE, one)
        title = f"Read of unwritten {space.name.lower()} memory"
        return finding("uninitialized", title, f"{access}, which nothing has written.", _WRITE_FIRST[space], one)

    def _race(self, hazard: Hazard, space: Space) -> Finding:
        first, second = (self._participant(one, action_of(self._rules, one.site, space)) for one in hazard.parties)
        message = (
            f"{first.actor} {first.action} what {second.actor} {second.action}, and nothing orders the two: "
            f"{self._bytes(hazard)}."
        )
        earlier, later = hazard.parties
        rivals, mend = _RIVALS[Distance(hazard.distance)]
        if earlier.lane == ASYNC_COPY:
            rivals, mend = "with an asynchronous copy", "Wait for the copy, and then synchronise with its thread."
        elif earlier.site == later.site:
            mend = "Give each thread its own element, let one thread write, or use an atomic."
        return finding("race", f"Race in {space.name.lower()} memory, {rivals}", message, mend, first, second)

    def _misuse(self, hazard: Hazard, kind: HazardKind) -> Finding:
        first, second = (self._participant(party, "waits") for party in hazard.parties)
        match kind:
            case HazardKind.ABSENT_LANE:
                one = self._participant(hazard.parties[0], "shuffles")
                message = f"{one.actor} uses what a shuffle reads from lane {hazard.address}, which takes no part."
                mend = "Let all lanes of the mask run the shuffle, or ignore what comes from the others."
                return finding("barrier", "Shuffle from an absent lane", message, mend, one)
            case HazardKind.NOT_IN_MASK:
                message = f"{first.actor} synchronises with the mask {hazard.address:#010x}, which leaves it out."
                return finding("barrier", "Wrong warp mask", message, "Name every calling lane in the mask.", first)
            case HazardKind.SPLIT_WARP:
                message = f"{first.actor} waits at a barrier without the lanes {hazard.address:#010x} of its warp."
                return finding("barrier", "Barrier in divergent code", message, _SAME_BARRIER, first)
            case HazardKind.OTHER_BARRIER:
                message = f"{first.actor} and {second.actor} meet from different __syncthreads()."
                return finding("barrier", "Barrier in divergent code", message, _SAME_BARRIER, first, second)
            case HazardKind.OTHER_COUNT:
                message = f"{first.actor} and {second.actor} expect different numbers of threads at one barrier."
                return finding("barrier", "Wrong thread count", message, "Give both the same count.", first, second)
        second = self._participant(hazard.parties[1], "writes")
        message = f"{first.actor} waits at a barrier that {second.actor} skips on its way to the code after it."
        return finding("barrier", "Barrier in divergent code", message, _SAME_BARRIER, first, second)

    def _participant(self, party: Party, action: str) -> Participant:
        rank, warp = divmod(party.warp, self._launch.warps_per_block)
        block = tuple(map(sum, zip(party.cluster, _index(rank, self._launch.cluster_size), strict=True)))
        thread = _index(warp * LANES + (party.lane if party.lane < LANES else 0), self._launch.block)
        actor = _thread_name(thread, block) if party.lane < LANES else f"warp {warp} of block {_spelt(block)}"
        actor = f"a copy by {actor}" if party.lane == ASYNC_COPY else actor
        return participant(action, actor, self._instructions[party.site], block, thread)

    def _bytes(self, hazard: Hazard) -> str:
        size, number = plural(hazard.size, "byte"), self._rules.table[hazard.parties[1].site].array
        if hazard.space == Space.GLOBAL and number and (array := self._arrays[number - 1]).part.packed:
            start, end = array.part.bounds
            offset = hazard.address - array.allocation.address - start
            return f"{size} at offset {offset:,} of a tensor ({end - start:,} bytes, rounded up)"
        if hazard.space == Space.GLOBAL:
            return global_bytes(hazard.address, hazard.size, self._memory)
        if hazard.space == Space.LOCAL:
            return f"{size} of its local memory" + " before its first array" * (hazard.kind == HazardKind.OUTSIDE)
        rank, offset = divmod(hazard.address, 1 << RANK_SHIFT)
        owner = f" in the cluster's block {rank}" if self._launch.cluster_size != (1, 1, 1) else ""
        return f"{size} at offset {offset - self._reserved:,} of shared memory{owner}"


def _index(number: int, extent: Dimensions) -> Dimensions:
    return number % extent[0], number // extent[0] % extent[1], number // (extent[0] * extent[1])


def _spelt(index: Sequence[int]) -> str:
    return f"({','.join(map(str, index))})"


def _thread_name(thread: Sequence[int], block: Sequence[int]) -> str:
    return f"thread {_spelt(thread)} of block {_spelt(block)}"
