"""How many registers hold a value at each instruction, and what each source line needs and spills."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from operator import or_

from warpcount.code.model import Instruction, KernelCode
from warpcount.dataflow.flow import Block, FlowGraph, reachable
from warpcount.gpus.architectures import Architecture, find_architecture
from warpcount.ir.operations import Register
from warpcount.isa.decoder import RegisterName, Step, decode_all
from warpcount.results.advice import LineRegisters
from warpcount.results.common import SourceLine, users_line

_STACK_POINTER = 1 << 1
_SIZES = {"64": 8, "128": 16}

Masks = dict[Block, int]
"""A bit for each register."""


def registers_by_line(code: KernelCode) -> tuple[LineRegisters, ...]:
    """The lines that spill come first, and then those with the most live registers."""
    arch, spills = find_architecture(code.arch), set(spill_sites(code))
    live = live_registers(code, arch) if arch and arch.is_executed else None
    lines: dict[SourceLine | None, list[int]] = defaultdict(list)
    for site, one in enumerate(code.instructions):
        if one.address not in code.padding:
            lines[users_line(one.source)].append(site)
    found = []
    for line, sites in lines.items():
        fullest = max(sites, key=live.__getitem__) if live else sites[0]
        spilling = [code.instructions[site] for site in sites if site in spills]
        stores, loads = (sum(_size(one) for one in spilling if one.opcode[:2] == kind) for kind in ("ST", "LD"))
        address = code.instructions[fullest].address
        found.append(LineRegisters(line, address, live[fullest] if live else None, stores, loads))
    return tuple(sorted(found, key=lambda one: (-one.spill_stores - one.spill_loads, -(one.live_registers or 0))))


def spill_sites(code: KernelCode) -> list[int]:
    """Compilers before CUDA 13 mark none. Their stack holds spills if nothing else takes its address."""
    if marked := [site for site, one in enumerate(code.instructions) if one.is_spill]:
        return marked
    local = {site: one for site, one in enumerate(code.instructions) if one.opcode in ("LDL", "STL")}
    is_plain = all("[R1]" in one.text or "[R1+" in one.text for one in local.values())
    if not local or not is_plain or len({one.opcode for one in local.values()}) < 2:
        return []
    others = (one for site, one in enumerate(code.instructions) if site not in local and one.operands[:1] != ("R1",))
    return [] if any("R1" in one.operands for one in others) else list(local)


def _size(spill: Instruction) -> int:
    return next((_SIZES[name] for name in spill.modifiers if name in _SIZES), 4)


def live_registers(code: KernelCode, arch: Architecture) -> list[int]:
    """For each instruction: those that it reads or writes, and those that carry a value past it."""
    flow = FlowGraph(code)
    reads, writes = zip(*map(_reads_and_writes, decode_all(code.instructions, arch)), strict=True)

    def needed_before(block: Block, masks: Masks) -> int:
        live = _union(masks, [*block.successors, *block.callees])
        for site in reversed(block.sites):
            live = live & ~writes[site] | reads[site]
        return live

    def written_after(block: Block, masks: Masks) -> int:
        return reduce(or_, (writes[site] for site in block.sites), _union(masks, flow.sources[block]))

    needed, written = _settled(flow.blocks[::-1], needed_before), _settled(list(flow.sources), written_after)
    held, counts = _held_by_callers(flow, needed), [0] * len(reads)
    for block in flow.blocks:
        live, lives = _union(needed, [*block.successors, *block.callees]), {}
        for site in reversed(block.sites):
            lives[site] = live | reads[site] | writes[site] | held.get(block, 0) | _STACK_POINTER
            live = live & ~writes[site] | reads[site]
        # A guarded write seems to need the old value, which there may never have been.
        so_far = _union(written, flow.sources[block])
        for site in block.sites:
            so_far |= writes[site]
            counts[site] = (lives[site] & so_far).bit_count()
    return counts


def _reads_and_writes(steps: Sequence[Step]) -> tuple[int, int]:
    reads = writes = 0
    for step in steps:
        reads |= _mask(step.register(value) for value in step.form.values if isinstance(value.op, Register)) & ~writes
        writes |= _mask(step.register(write.target) for write in step.form.writes)
    return reads, writes


def _mask(registers: Iterable[RegisterName]) -> int:
    return sum({1 << number for file, number in registers if file == "R" and isinstance(number, int)})


def _union(masks: Masks, blocks: Iterable[Block]) -> int:
    return reduce(or_, (masks[block] for block in blocks), 0)


def _settled(blocks: list[Block], through: Callable[[Block, Masks], int]) -> Masks:
    masks = dict.fromkeys(blocks, 0)
    before: Masks = {}
    while masks != before:
        before = dict(masks)
        for block in blocks:
            masks[block] = through(block, masks)
    return masks


def _held_by_callers(flow: FlowGraph, needed: Masks) -> Masks:
    """In a called function, what its fullest caller needs after the call."""
    fullest: Masks = {}
    for call in flow.blocks:
        for callee in call.callees:
            fullest[callee] = max(fullest.get(callee, 0), _union(needed, call.successors), key=int.bit_count)
    return {block: mask for entry, mask in fullest.items() for block in reachable([entry], lambda one: one.successors)}
