"""Static counts of whole inputs: kernels, with totals, template families, duplicates and breakdowns."""

import os
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence

import msgspec

from warpcount.analysis.inspection import inspect
from warpcount.analysis.sizes import Sized, Survey
from warpcount.code import arch as archs
from warpcount.code.containers import origin_of
from warpcount.results.advice import LineRegisters
from warpcount.results.names import family_name
from warpcount.results.static import Group, KernelSize, Share, StaticResult, instructions_of

MOST_BROKEN_DOWN = 20
"""Disassembly is slow, so unless all are asked for, only this many of the largest kernels get it."""
_MOST_FOR_REGISTERS = 20_000
"""Instructions of one kernel."""


def count_statically(
    paths: Sequence[str | os.PathLike[str]],
    survey: Survey,
    by: Sequence[str] = (),
    everything: bool = False,
    advises: bool = False,
) -> StaticResult:
    for path in paths:
        survey.add(path)
    kernels = survey.finish()
    sizes = _with_breakdowns(kernels, by, everything, survey.notes) if by else [kernel.size for kernel in kernels]
    sass = [size for size in sizes if size.level == "sass"]
    totals = _groups(sizes, lambda size: (size.arch, size.level), lambda size: size.arch, bool)
    advice, gap = inspect(kernels) if advises else (None, "")
    return StaticResult(
        files=tuple(map(origin_of, paths)),
        kernels=tuple(sizes),
        architectures=tuple(sorted(totals, key=lambda group: (group.level == "ptx", archs.order(group.arch)))),
        families=_groups(sass or sizes, lambda size: (size.arch, _family(size)), _family, _has_several_names),
        duplicates=_groups(
            (size for size in sass if size.checksum),
            lambda size: (size.arch, size.bytes, size.checksum),
            lambda size: size.demangled,
            lambda alike: len(alike) > 1,
        ),
        compiles=tuple(survey.compiles),
        notes=tuple(dict.fromkeys(survey.notes)),
        omissions=tuple(survey.omissions),
        advice=advice,
        advice_gap=gap,
    )


def _family(size: KernelSize) -> str:
    return family_name(size.demangled)


def _has_several_names(sizes: list[KernelSize]) -> bool:
    return any(size.name != sizes[0].name for size in sizes)


def _groups(
    sizes: Iterable[KernelSize],
    key: Callable[[KernelSize], Hashable],
    name: Callable[[KernelSize], str],
    is_wanted: Callable[[list[KernelSize]], bool],
) -> tuple[Group, ...]:
    members: dict[Hashable, list[KernelSize]] = defaultdict(list)
    for size in sizes:
        members[key(size)].append(size)
    groups = [
        Group(
            name=name(alike[0]),
            arch=alike[0].arch,
            level=alike[0].level,
            kernels=len(alike),
            instructions=instructions_of(alike),
            bytes=sum(size.bytes or 0 for size in alike) or None,
        )
        for alike in members.values()
        if is_wanted(alike)
    ]
    return tuple(sorted(groups, key=lambda group: -(group.instructions or 0)))


def _with_breakdowns(kernels: list[Sized], by: Sequence[str], everything: bool, notes: list[str]) -> list[KernelSize]:
    from warpcount.analysis.breakdown import break_down, code_of, look_into
    from warpcount.dataflow.pressure import registers_by_line

    breakdowns: list[dict[str, tuple[Share, ...]]] = [{} for _ in kernels]
    registers: dict[int, tuple[LineRegisters, ...]] = {}
    counted = [place for place, kernel in enumerate(kernels) if kernel.size.instructions is not None]
    for place in counted if "opcode" in by else ():
        breakdowns[place]["opcode"] = tuple(Share(*item) for item in kernels[place].size.opcodes.items())

    if counted and (kinds := [kind for kind in by if kind != "opcode"]):
        places = [place for place in counted if kernels[place].size.level == kernels[counted[0]].size.level]
        if len(places) > MOST_BROKEN_DOWN and not everything:
            places = sorted(places, key=lambda place: -(kernels[place].size.instructions or 0))[:MOST_BROKEN_DOWN]
            notes.append(f"Only the {MOST_BROKEN_DOWN} largest kernels are broken down: use --kernel or --all.")
        provenances = look_into([kernels[place] for place in places], needs_text=False)
        for place, provenance in zip(places, provenances, strict=True):
            name, tree = kernels[place].size.name, kernels[place].tree
            breakdowns[place] |= {kind: break_down(kind, name, provenance, tree) for kind in kinds}
            if "line" in kinds and 0 < len(provenance.instructions) <= _MOST_FOR_REGISTERS:
                registers[place] = registers_by_line(code_of(kernels[place], provenance))
        if not any(origin.source for provenance in provenances for origin in provenance.origins):
            notes.append("This code has no line information: give the source, or build it with -lineinfo.")
    return [
        msgspec.structs.replace(kernel.size, breakdowns=breakdowns[place], registers_by_line=registers.get(place, ()))
        for place, kernel in enumerate(kernels)
    ]
