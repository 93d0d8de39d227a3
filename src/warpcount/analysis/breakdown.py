"""Where a kernel's instructions come from. Every breakdown adds up to the kernel's instructions."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from warpcount.analysis.sizes import Sized
from warpcount.code import arch as archs
from warpcount.code import ptx
from warpcount.code.census import take_census
from warpcount.code.cubin import Cubin
from warpcount.code.images import Image
from warpcount.code.inlined import Place, inlined_names
from warpcount.code.linking import link
from warpcount.code.listed import ListedFunction
from warpcount.code.listing import read_listing
from warpcount.code.model import Instruction, KernelCode
from warpcount.code.modules import CubinModule, NoDisassembler
from warpcount.code.slots import slots_of
from warpcount.code.sources import Sources, SourceTree
from warpcount.results.common import SourceLine
from warpcount.results.names import plain_name
from warpcount.results.static import UNATTRIBUTED, Share

OWN = "(its own instructions)"

_DEEPEST = 32
_LONGEST_TEXT = 200

Step = str | SourceLine


class Origin(NamedTuple):
    function: str
    """The called function, or empty in the kernel's body."""
    source: tuple[SourceLine, ...]


class Provenance(NamedTuple):
    origins: Counter[Origin]
    inlined: Mapping[Place, str]
    instructions: Sequence[Instruction] = ()
    """The SASS, without padding."""


def look_into(kernels: Sequence[Sized], needs_text: bool = True) -> list[Provenance]:
    """Disassemble just these kernels, going through each image once."""
    places: dict[int, list[int]] = defaultdict(list)
    for place, kernel in enumerate(kernels):
        places[id(kernel.image)].append(place)
    found = {}
    for group in places.values():
        first = kernels[group[0]]
        by_index = dict(_read(first.image, {kernels[place].ordinal for place in group}, first.size.arch, needs_text))
        for place in group:
            unread = Provenance(Counter({Origin("", ()): kernels[place].size.instructions or 0}), {})
            found[place] = by_index.get(kernels[place].ordinal, unread)
    return [found[place] for place in range(len(kernels))]


def code_of(kernel: Sized, provenance: Provenance) -> KernelCode:
    """Enough to analyse, though not to run."""
    size, instructions = kernel.size, tuple(provenance.instructions)
    functions = {one.function or size.name: one.address for one in reversed(instructions)}
    code = KernelCode(
        size.name, size.arch, instructions, registers=size.registers, local=size.local, functions=functions
    )
    return kernel.tree.attach(code)


def break_down(kind: str, name: str, provenance: Provenance, tree: SourceTree) -> tuple[Share, ...]:
    """By `line`, `function` or `file`."""
    origins = provenance.origins
    sources = tree.sources([name, *(origin.function for origin in origins)], (origin.source for origin in origins))
    paths: Counter[tuple[Step, ...]] = Counter()
    for origin, count in origins.items():
        if kind == "file":
            paths[(sources.names[origin.source[0].file] if origin.source else UNATTRIBUTED,)] += count
        elif kind == "line":
            paths[_lines(origin._replace(source=sources.renamed(origin.source)))] += count
        else:
            paths[_functions(origin, name, provenance.inlined)] += count
    return _tree(paths, sources)


def _read(image: Image, wanted: set[int], arch: str, needs_text: bool) -> Iterator[tuple[int, Provenance]]:
    if image.kind == "cubin":
        module = CubinModule(Cubin(image.read(), image.origin))
        names = {index: name for index, name in enumerate(module.cubin.functions) if index in wanted}
        if not needs_text and ".debug_line" not in module.cubin.elf.by_name:
            yield from ((index, _of_symbols(module.cubin, name)) for index, name in names.items())
            return
        try:
            module.prepare(list(names.values()))
        except NoDisassembler:
            return
        inlined = inlined_names(module.cubin.elf)
        yield from ((index, _of_sass(module.listed(name), inlined)) for index, name in names.items())
    elif image.kind == "listing":
        listed = islice(read_listing(image.lines(), image.origin, arch), max(wanted) + 1)
        yield from ((index, _of_sass(function, {})) for index, function in enumerate(listed) if index in wanted)
    elif image.kind == "ptx":
        for index, function in enumerate(ptx.read_ptx(ptx.text_of(image), image.origin)):
            if index in wanted:
                yield index, Provenance(Counter(Origin("", chain) for _, chain in function.statements()), {})


def _of_symbols(cubin: Cubin, name: str) -> Provenance:
    """With no line table, disassembly adds nothing to what the symbols say."""
    function, slots = cubin.functions[name], slots_of(cubin.arch)
    (census,) = take_census(cubin, [function])
    end, origins = census.total - census.padding, Counter[Origin]()
    for address, called in (
        sorted(cubin.called_inside(function), reverse=True) if archs.number(cubin.arch) >= 20 else ()
    ):
        start = min(slots.count_before(address), end)
        origins[Origin(called, ())], end = end - start, start
    origins[Origin("", ())] = end
    return Provenance(+origins, {})


def _of_sass(function: ListedFunction, inlined: Mapping[Place, str]) -> Provenance:
    instructions = link([function], {}).instructions[: len(function.lines) - function.padding]
    return Provenance(Counter(Origin(each.function, each.source) for each in instructions), inlined, instructions)


def _lines(origin: Origin) -> tuple[Step, ...]:
    """From the line in the function itself, down through what was inlined there."""
    if origin.source:
        return origin.source[::-1][:_DEEPEST]
    return (f"{plain_name(origin.function)} {UNATTRIBUTED}" if origin.function else UNATTRIBUTED,)


def _functions(origin: Origin, kernel: str, inlined: Mapping[Place, str]) -> tuple[Step, ...]:
    calls = list(zip(origin.source, origin.source[1:], strict=False))[::-1][:_DEEPEST]
    names = ((inlined.get((line.file.rpartition("/")[2], line.line)), call) for line, call in calls)
    steps = (f"{plain_name(name)} (inlined)" if name else f"(inlined at {call})" for name, call in names)
    return (plain_name(origin.function or kernel), *steps)


def _tree(paths: Mapping[tuple[Step, ...], int], sources: Sources) -> tuple[Share, ...]:
    below: dict[Step, Counter[tuple[Step, ...]]] = defaultdict(Counter)
    for path, count in paths.items():
        below[path[0] if path else OWN][path[1:]] += count
    shares = []
    for step, rest in below.items():
        source = step if isinstance(step, SourceLine) else None
        text = sources.text_at(source).strip()[:_LONGEST_TEXT] if source else ""
        shares.append(Share(str(step), rest.total(), source, text, _tree(rest, sources) if any(rest) else ()))
    return tuple(sorted(shares, key=lambda share: (-share.instructions, share.label)))
