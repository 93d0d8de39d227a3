"""Decides, for one kind of launch, which steps run, which are tracked, and what may run at the same time."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from functools import cache, cached_property
from itertools import compress

from warpcount.certainty.influence import may_be_tainted
from warpcount.certainty.unknowns import Unknowns, unset_registers
from warpcount.dataflow.dependence import Computed, Dependences, inputs_of
from warpcount.dataflow.memos import Memo, remembered
from warpcount.dataflow.slicing import Node, Place, Slicer, places_in, steps_in
from warpcount.dataflow.waits import Waits
from warpcount.engine.inputs.banks import ConstantBanks
from warpcount.engine.planning.observers import Interest
from warpcount.engine.planning.ordering import Uses, order_changes_counts, order_changes_results, uses_of
from warpcount.engine.planning.signature import Signature
from warpcount.gpus.architectures import architecture
from warpcount.gpus.driver_constants import Field
from warpcount.ir.forms import Form
from warpcount.ir.operations import Atomic, Mark, Store
from warpcount.ir.spaces import Space
from warpcount.isa.decoder import RegisterName, Step
from warpcount.isa.driver_code import is_tcgen05
from warpcount.isa.syntax import Constant


@cache
def _only_writes(form: Form, kept: tuple[bool, ...]) -> Form:
    return replace(form, writes=list(compress(form.writes, kept)), effects=[])


class Plan:
    """A launch needs only what is `remembered` here, and the linker the rest."""

    def __init__(self, memo: Memo, banks: ConstantBanks, signature: Signature) -> None:
        self.memo, self.banks, self.signature = memo, banks, signature
        self.code, self.arch, self.observer = memo.code, architecture(memo.code.arch), signature.observer
        self.shows_values = bool(self.observer and self.observer.wants_values)
        self.runs_everything = signature.execute or self.shows_values

    @cached_property
    def slicer(self) -> Slicer:
        return self.memo.slicer

    @cached_property
    def dependences(self) -> Dependences:
        return self.slicer.dependences

    @cached_property
    def waits(self) -> Waits:
        return Waits(self.slicer)

    @cached_property
    def unknowns(self) -> Unknowns:
        return Unknowns(self.slicer, self.banks, self.signature.arguments)

    @cached_property
    def unset_registers(self) -> dict[RegisterName, int]:
        return unset_registers(self.slicer)

    @cached_property
    def tracked(self) -> set[int]:
        """The steps that keep a taint beside each value."""
        if self.shows_values:
            return set(range(len(self.slicer.steps)))
        return steps_in(self.slicer.branch_slice) if self._may_doubt() else set()

    @cached_property
    def unknown_guards(self) -> set[int]:
        slicer = self.slicer
        unknown = slicer.resting_on(self.unknowns.is_made_up, slicer.closure(slicer.guards))
        return {guard.step for guard in slicer.guards if guard in unknown and not self._only_steers(guard)}

    @cached_property
    def assumed_guards(self) -> set[int]:
        """The steps that are timed as if their unknown guards held. They take their turn to issue either way."""
        follows_time = bool(self.observer and self.observer.follows_time)
        return set(filter(self._only_computes, self.unknown_guards if follows_time else ()))

    @cached_property
    def interests(self) -> dict[int, Interest]:
        """What the observer is told of each step."""
        return {step: wish for step, wish in self._wishes.items() if step not in self.unobservable}

    @cached_property
    def unobservable(self) -> set[int]:
        """The steps whose events would rest on something unknown."""
        if self.shows_values or not self._wishes:
            return set()
        guarded = (self.unknown_guards - self.assumed_guards) & self._wishes.keys()
        return guarded | self.unknowns.steps_without_addresses(self._accesses_among(self._wishes))

    @cached_property
    def addresses(self) -> list[Computed]:
        """The values that the observer's figures rest on."""
        return [part for access in self._accesses_among(self.interests) for part in self.slicer.address_of(access)]

    @cached_property
    def needed(self) -> set[Node]:
        """What the counts rest on."""
        guards = [guard for guard in self.slicer.guards if guard.step not in self.unknown_guards]
        return self.slicer.branch_slice | self.slicer.closure([*guards, *self.addresses])

    @cached_property
    def running(self) -> set[int]:
        return {step for step in range(len(self.slicer.steps)) if self.runs_everything or self._is_needed(step)}

    @remembered
    def tracks_taints(self) -> bool:
        return bool(self.tracked)

    @remembered
    def has_waits(self) -> bool:
        return bool(self.waits.loops)

    @remembered
    def unknown_guard_sites(self) -> set[int]:
        return {self.dependences.sites[step] for step in self.unknown_guards}

    @remembered
    def unobservable_sites(self) -> set[int]:
        return {self.dependences.sites[step] for step in self.unobservable}

    @remembered
    def written(self) -> set[Place]:
        writers = self.slicer.writers
        return {place for place in writers if any(self._runs(writer) for writer in writers[place])}

    @remembered
    def read(self) -> set[Place]:
        reads = [a for a in self.slicer.accesses if not isinstance(a.value.op, Store) and a.step in self.running]
        return {place for read in reads for place in self.slicer.places_of(read)}

    @remembered
    def deciding(self) -> set[Place]:
        """The memory that can reach a branch."""
        return places_in(self.slicer.branch_slice)

    @remembered
    def watched(self) -> set[Place]:
        """Global memory that tracked steps read, and that the launch writes."""
        reaching = self.read if self.shows_values else self.deciding
        return {place for place in reaching if place.space == Space.GLOBAL and self.slicer.sources(place)}

    @cached_property
    def warps_interact(self) -> bool:
        is_timed = bool(self.observer and self.observer.follows_time)
        return self.runs_everything or is_timed or any(place.space != Space.LOCAL for place in self.written)

    @remembered
    def blocks_interact(self) -> bool:
        changes_results = self.signature.execute and order_changes_results(self.slicer)
        return changes_results or order_changes_counts(self.slicer, self.needed)

    @remembered
    def uses(self) -> dict[int, Uses]:
        """By instruction. Blocks that may be polling take turns, so no journal would have their atomics in order."""
        accesses = [access for access in self.slicer.accesses if access.step in self.running]
        return uses_of(self.slicer, accesses, self.tracked, may_defer=not self.polls)

    @remembered
    def polls(self) -> bool:
        """Whether a warp could be waiting in a loop for another to write something."""
        return any(place.space != Space.LOCAL and self.slicer.sources(place) for place in self.deciding)

    @remembered
    def cell_shifts(self) -> dict[Space, int]:
        """Memory is tracked in cells of 2 ** shift bytes, so that writes to neighbouring bytes are no race."""
        shifts = dict.fromkeys(Space, 2)
        for access in self.slicer.accesses:
            if isinstance(access.value.op, Store) and (self.runs_everything or access.step in self.tracked):
                for place in self.slicer.places_of(access):
                    shifts[place.space] = min(shifts[place.space], access.value.op.size // 2)
        return shifts

    @remembered
    def reads_what_it_writes(self) -> bool:
        """In global memory."""
        return any(place.space == Space.GLOBAL and self.slicer.sources(place) for place in self.read)

    @remembered
    def addresses_rest_on_data(self) -> bool:
        slicer = self.slicer
        nodes = slicer.closure(part for access in slicer.accesses for part in slicer.address_of(access))
        return any(place.space != Space.CONSTANT for place in places_in(nodes) | self.deciding)

    @remembered
    def uses_tensor_memory(self) -> bool:
        return any(map(is_tcgen05, self.code.instructions))

    def reads_driver(self, *fields: Field) -> bool:
        return not self.banks.starts_of(*fields).isdisjoint(self.constant_readers)

    @remembered
    def constant_readers(self) -> dict[Constant, list[int]]:
        """The instructions that have each as an operand."""
        readers = defaultdict(list)
        for site, step in zip(self.dependences.sites, self.slicer.steps, strict=True):
            for filling in step.fillings:
                if isinstance(filling, Constant):
                    readers[filling].append(site)
        return dict(readers)

    def part_that_runs(self, index: int, step: Step) -> Step:
        """A generic atomic also reports which memory it found. If only that is needed, it must update nothing."""
        folded = self.slicer.steps[index].form
        updates = [Computed(index, access) for access in folded.accesses if isinstance(access.op, Atomic)]
        if not updates or any(map(self._runs, updates)):
            return step
        needed = tuple(self.dependences.is_among(index, write.value, self.needed) for write in folded.writes)
        if any(Mark.ATOMIC_RESULT in inputs_of(write.value).marks for write in compress(folded.writes, needed)):
            return step
        return step._replace(form=_only_writes(step.form, needed))

    def _is_needed(self, index: int) -> bool:
        form = self.slicer.steps[index].form
        outputs = [*form.effects, *(write.value for write in form.writes)]
        return form.control is not None or any(
            self.dependences.is_among(index, output, self.needed) for output in outputs
        )

    def _runs(self, effect: Computed) -> bool:
        return self.runs_everything or effect in self.needed

    def _only_steers(self, guard: Computed) -> bool:
        """The guard of a plain branch is checked as it runs."""
        control = self.slicer.steps[guard.step].form.control
        return control is not None and control.taken is guard.value

    def _only_computes(self, index: int) -> bool:
        form = self.slicer.steps[index].form
        return not (form.accesses or form.effects or form.control)

    def _may_doubt(self) -> bool:
        nodes = self.slicer.branch_slice
        return bool(self.signature.branches_on_tainted_memory or self.unset_registers) or any(
            may_be_tainted(self.slicer, node) or self.unknowns.is_made_up(node) for node in nodes
        )

    @cached_property
    def _wishes(self) -> dict[int, Interest]:
        if not self.observer:
            return {}
        return {step: wish for step in range(len(self.slicer.steps)) if (wish := self.observer.interest(step))}

    def _accesses_among(self, wishes: Mapping[int, Interest]) -> list[Computed]:
        accesses = self.slicer.accesses if wishes else ()
        return [access for access in accesses if Interest.ACCESSES in wishes.get(access.step, Interest.NONE)]
