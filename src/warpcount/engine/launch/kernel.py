"""The engine's entrance: runs the launches of one kernel, keeping what they have in common."""

from collections.abc import Sequence
from functools import cached_property, lru_cache, partial
from typing import cast

from warpcount.certainty.assumptions import without_slow_paths
from warpcount.certainty.footprints import Footprint
from warpcount.certainty.unknowns import Arguments
from warpcount.code.model import KernelCode
from warpcount.dataflow import memos
from warpcount.dataflow.dependence import Dependences
from warpcount.dataflow.memos import MemoFile
from warpcount.dataflow.slicing import Slicer
from warpcount.engine.compile.jit import jit
from warpcount.engine.execute.dispatch import BlocksConflict
from warpcount.engine.execute.regions import holds_taints
from warpcount.engine.execute.syscalls import DeviceRuntime, NeedsExecution
from warpcount.engine.inputs.banks import ConstantBanks
from warpcount.engine.inputs.image import ModuleImage
from warpcount.engine.inputs.launch import Launch
from warpcount.engine.inputs.memory import Array
from warpcount.engine.launch.outcome import Outcome, Prospect
from warpcount.engine.launch.relocation import LAYOUTS, relocated
from warpcount.engine.launch.repeats import Repeats
from warpcount.engine.launch.sequence import LaunchSequence, NeedsRivals, Path
from warpcount.engine.launch.speculation import WorthSpeculating
from warpcount.engine.launch.variant import Variant
from warpcount.engine.planning.options import Options
from warpcount.engine.planning.plan import Plan
from warpcount.engine.planning.signature import Signature
from warpcount.errors import InputError, KernelFault
from warpcount.gpus.architectures import OLDEST_EXECUTED, architecture
from warpcount.isa.registry import definitions
from warpcount.isa.syntax import Constant

_LOADED_CODE = 1 << 32
"""A debugger or profiler lists a kernel where it was loaded, which is above this."""


def get_ready() -> None:
    """Does now what the first launch of a process would have to."""
    definitions()
    jit()
    memos.version()


class LoadedKernel:
    """Its caller sees to it that one launch runs at a time in an address space."""

    def __init__(self, code: KernelCode, module: ModuleImage) -> None:
        self._code, self._module, self._arch = code, module, architecture(code.arch)
        if not self._arch.is_executed:
            raise InputError(
                f"Code for {code.arch} is not executed: that needs {OLDEST_EXECUTED.name} or later. "
                "Recompile it for a newer target, or count it with `warpcount static`."
            )
        if not code.instructions:
            raise InputError(f"{code.name} has no instructions. Build or copy the file again.")
        if code.data is None and 0 < code.instructions[0].address < _LOADED_CODE:
            raise InputError(f"The listing starts at {code.instructions[0].place}. Give the kernel from its start.")
        parameter_base = code.parameter_base or self._arch.parameter_base or 0
        self._banks = ConstantBanks(code, module, self._arch, parameter_base)
        self._memos = MemoFile(code)
        self._slicer = lru_cache(maxsize=16)(lambda dependences, pointers: Slicer(dependences, dict(pointers)))
        self._variant = lru_cache(maxsize=16)(self._make_variant)
        whole = self._memos.memo(None, lambda: self._slicer(self.dependences, ()))
        self.argument_bytes = whole.answer("argument bytes", self._find_argument_bytes)
        """Where each lies among the parameters. An empty structure takes a byte that holds anything, and has none."""
        self.repeats = Repeats(module.memory)

    @cached_property
    def dependences(self) -> Dependences:
        return Dependences(self._code, self._arch)

    @cached_property
    def literal_dependences(self) -> Dependences:
        """With spills as the loads and stores that they are, for an observer that shows values."""
        return Dependences(self._code, self._arch, keeps_spills=True) if self.dependences.spills else self.dependences

    def _find_argument_bytes(self) -> list[slice]:
        reads = (read for step in self.dependences.steps for read in step.fillings if isinstance(read, Constant))
        read = {(constant.offset - self._banks.parameter_base) // 4 for constant in reads if not constant.bank}
        return [
            slice(place.offset, place.offset + place.size * (place.size > 1 or place.offset // 4 in read))
            for place in self._code.parameters or ()
        ]

    def launch(self, launch: Launch, options: Options, runtime: DeviceRuntime | None = None) -> Outcome:
        if options.inspect:
            return cast(Outcome, options.inspect(self, launch, options._replace(inspect=None), runtime))
        if (alike := self.repeats.like(launch, options)) and (outcome := alike.run(launch.parameters)):
            return outcome
        variant, named = self._choose(launch, options)
        rivals = self._rivals(variant, launch, options)
        sequence = LaunchSequence(variant, launch, options, named, runtime)
        try:
            try:
                outcome = sequence.count(rivals)
            except WorthSpeculating as worth:
                with variant.speculator.attempt():
                    outcome = LaunchSequence(variant, launch, options, named).count(rivals, worth.claimed)
        except NeedsExecution:
            return self.launch(launch, options._replace(execute=True), runtime)
        except NeedsRivals:
            return self.launch(launch, options, runtime)
        except BlocksConflict:
            return self.launch(launch, options._replace(threads=1), runtime)
        if sequence.repeat:
            self.repeats.keep(launch, options, *sequence.repeat)
        self._memos.save()
        return outcome

    def plan(self, launch: Launch, options: Options) -> Plan:
        return self._choose(launch, options)[0].plan

    def arrays(self, launch: Launch, options: Options) -> list[Array]:
        """Those that the launch has pointers to, by their numbers in its plan."""
        return self._choose(launch, options)[1]

    def prospect(self, launch: Launch, options: Options) -> Prospect:
        variant, named = self._choose(launch, options)
        plan, reach = variant.plan, variant.reach
        reads, writes = (
            tuple(named[place.buffer].part for place in places if place.buffer is not None)
            for places in (plan.read, plan.written)
        )
        footprint = Footprint(reads + reach.constants, writes, tuple(array.part.taints for array in named), reach)
        is_complete = not (reach.follows_pointers or variant.program.calls_host)
        return Prospect(footprint, [array.allocation for array in named], is_complete, not plan.reads_what_it_writes)

    def observe(self, launch: Launch, options: Options, clusters: Sequence[int] | None) -> None:
        """Runs these clusters, or all, for their events, until the observer has had enough. Memory does not change."""
        try:
            self._sequence(launch, options._replace(keeps_memory=False)).observe(clusters)
        except NeedsExecution:
            self._sequence(launch, options._replace(keeps_memory=False, execute=True)).observe(clusters)

    def _check_arguments_reach(self, end: int) -> None:
        """A listing has no table of parameters, but shows which bytes of them it reads."""
        for site, step in zip(self.dependences.sites, self.dependences.steps, strict=True):
            if any(isinstance(read, Constant) and not read.bank and read.offset >= end for read in step.fillings):
                place = self._code.instructions[site].place
                raise InputError(f"{place} reads a parameter past those given. Give more arguments, or wider ones.")

    def _rivals(self, variant: Variant, launch: Launch, options: Options) -> list[Path | None] | None:
        """A launch that is in doubt anyway needs none. If the last one was, this one is tried without."""
        if not variant.addresses_may_steer or (options.observer and options.observer.checks_accesses):
            return []
        can_be_undone = options.keeps_memory and not (options.observer or options.host_grace)
        if variant.had_findings and can_be_undone and not variant.program.calls_host:
            return None
        return self._paths_elsewhere(launch, options)

    def _paths_elsewhere(self, launch: Launch, options: Options) -> list[Path | None]:
        paths: list[Path | None] = []
        may_lack_values = not options.execute
        options = options._replace(observer=None, execute=False, keeps_memory=False, logs_bytes=False)
        for layout in LAYOUTS:
            with relocated(launch, self._banks, self._module.memory, layout) as elsewhere:
                try:
                    paths.append(self._sequence(elsewhere, options).path(follows_taints=may_lack_values))
                except (KernelFault, InputError):
                    paths.append(None)
                except NeedsExecution:  # it calls malloc, which cannot be undone
                    return []
        return paths

    def _sequence(self, launch: Launch, options: Options) -> LaunchSequence:
        variant, named = self._choose(launch, options)
        return LaunchSequence(variant, launch, options, named)

    def _choose(self, launch: Launch, options: Options) -> tuple[Variant, list[Array]]:
        """The variant for a launch, and the arrays that it has pointers to."""
        if self._code.parameters is None:
            self._check_arguments_reach(self._banks.parameter_base + len(launch.parameters))
        pointers, handles = self._banks.pointers(launch), self._banks.handles(launch)
        buffers = dict.fromkeys(buffer for _, buffer in pointers + handles)
        numbers = {buffer: number for number, buffer in enumerate(buffers)}
        unknown = self._banks.unknown(launch)
        if unknown and options.execute:
            raise InputError(
                f"Argument {unknown[0][1]} is unknown, but executing every instruction needs them all. Give it."
            )
        arguments = Arguments(
            len(launch.parameters),
            tuple((word, numbers[buffer]) for word, buffer in pointers),
            unknown,
            frozenset(number for buffer, number in numbers.items() if buffer.allocation.host is None),
            tuple((word, numbers[buffer]) for word, buffer in handles),
        )
        variant, named = self._variant(Signature(options.execute, options.observer, arguments)), list(numbers)
        if not variant.plan.tracks_taints and holds_taints(variant.plan.deciding, named, self._module.memory):
            variant = self._variant(variant.plan.signature._replace(branches_on_tainted_memory=True))
        return variant, named

    def _make_variant(self, signature: Signature) -> Variant:
        make_slicer = partial(self._slicer_for, signature)
        memo = self._memos.passing_memo(make_slicer) if signature.observer else self._memos.memo(signature, make_slicer)
        return Variant(Plan(memo, self._banks, signature), self._module)

    def _slicer_for(self, signature: Signature) -> Slicer:
        shows_values = signature.observer and signature.observer.wants_values
        dependences = self.literal_dependences if shows_values else self.dependences
        buffers = signature.arguments.pointers + signature.arguments.handles
        if signature.arguments.unknown:
            dependences = without_slow_paths(dependences, dict(buffers), self._banks, signature.arguments)
        return self._slicer(dependences, buffers)
