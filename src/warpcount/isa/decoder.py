"""From an instruction to its form and the numbers that fill the form's slots."""

import math
import struct
from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from operator import attrgetter
from typing import NamedTuple

from warpcount.code.model import Instruction
from warpcount.gpus.architectures import Architecture
from warpcount.ir.forms import Form, OperandUse, Unsupported, Write, tracing
from warpcount.ir.operations import (
    Clobber,
    Context,
    CrossLane,
    Encoding,
    ImpliedRegisterSlot,
    Mark,
    Register,
    RegisterFile,
    RegisterSlot,
    Slot,
    TableSlot,
    WordSlot,
)
from warpcount.ir.routines import Action
from warpcount.ir.spaces import Space
from warpcount.ir.values import BOOL, TRUE, U32, Value, in_order, select, unmodelled
from warpcount.isa import machine
from warpcount.isa.operands import Arg, Op
from warpcount.isa.registry import KIND_LETTERS, SPLITTERS, Definition, definitions
from warpcount.isa.syntax import Constant, Parsed, Shape, Symbol, is_register, parse_operand

RegisterName = tuple[RegisterFile, int | str]
"""A file and a number or name."""

Filling = RegisterName | int | Constant | Symbol | TableSlot
"""What one instruction has in a slot of its form."""


_SHAPE = attrgetter("shape")


class Step(NamedTuple):
    """An instruction ready to run, or one part of a large one."""

    form: Form
    fillings: tuple[Filling, ...]
    """One for each slot."""
    target: int | None = None

    def register(self, value: Value) -> RegisterName:
        """Which register a register of the form stands for."""
        register = value.register
        first: RegisterName = self.fillings[register.slot]  # type: ignore[assignment]
        return (first[0], first[1] + register.word) if register.word and isinstance(first[1], int) else first


def decode(instruction: Instruction, arch: Architecture, fold_guard: bool = False) -> list[Step]:
    """Never fails: what has no meaning gets a form with a `refusal`. Forms that steer always fold their guard."""
    definitions()
    try:
        if instruction.opcode not in SPLITTERS:
            return [_decode(instruction, instruction.modifiers, instruction.operands, arch, fold_guard)]
        pieces = SPLITTERS[instruction.opcode](instruction.modifiers, instruction.operands)
        return [_decode(instruction, modifiers, operands, arch, fold_guard) for modifiers, operands in pieces]
    except (Unsupported, ValueError, OverflowError) as problem:
        parsed = [parse_operand(text) for text in (*instruction.operands, instruction.guard or "PT")]
        form = _guess(instruction.opcode, tuple(operand.shape for operand in parsed), str(problem))
        return [Step(form, tuple(_fill(slot, parsed, instruction) for slot in form.slots))]


def decode_all(instructions: Iterable[Instruction], arch: Architecture) -> list[list[Step]]:
    """With their guards folded in. Instructions that are alike share their steps."""
    known: dict[object, list[Step]] = {}
    decoded = []
    for one in instructions:
        immediate = one.encoding and one.encoding >> 32 & 0xFFFFFFFF  # the text hides a NaN's payload
        key = (one.opcode, one.modifiers, one.operands, one.guard, immediate)
        decoded.append(known.get(key) or known.setdefault(key, decode(one, arch, fold_guard=True)))
    return decoded


def decode_spill(instruction: Instruction, words: int, home: RegisterName, fold_guard: bool = False) -> Step:
    """An LDL or STL as a move from or to the registers that stand for its words of the stack."""
    is_load = instruction.opcode == "LDL"
    own, stack = parse_operand(instruction.operands[not is_load]), Parsed(Shape("R"), (home[1],))
    parsed = [*((own, stack) if is_load else (stack, own)), parse_operand(instruction.guard or "PT")]
    guard = parsed[2].shape if instruction.guard and fold_guard else None
    form = _move(parsed[0].shape, parsed[1].shape, words, guard)
    return Step(form, tuple(_fill(slot, parsed, instruction) for slot in form.slots))


@cache
def _move(target: Shape, source: Shape, words: int, guard: Shape | None) -> Form:
    return _fill_in(lambda: Arg(target, 0).set(Arg(source, 1).words(words)), guard, 2)


def guard_of(instruction: Instruction) -> tuple[RegisterName | None, bool]:
    """The guard's predicate, which is None for PT, and whether it is negated."""
    return _predicate_in(instruction.guard or "PT")


@lru_cache(maxsize=64)
def _predicate_in(guard: str) -> tuple[RegisterName | None, bool]:
    shape, (number, *_) = parse_operand(guard)
    return (shape.kind, number) if is_register(shape.kind) and isinstance(number, int) else None, "!" in shape.marks


def _decode(
    instruction: Instruction, modifiers: tuple[str, ...], texts: tuple[str, ...], arch: Architecture, fold: bool
) -> Step:
    parsed = list(map(parse_operand, texts))
    shapes = tuple(map(_SHAPE, parsed))
    chosen = _selector_positions(instruction.opcode, modifiers, shapes)
    selectors = tuple([(at, int(str(parsed[at].data[0]), 0)) for at in chosen]) if chosen else ()
    parsed.append(parse_operand(instruction.guard or "PT"))
    if instruction.guard and KIND_LETTERS[parsed[-1].shape.kind] != "p":
        raise Unsupported(f"the guard @{instruction.guard}")
    form = _trace(instruction.opcode, modifiers, shapes, selectors, arch, None)
    if instruction.guard and (fold or form.control):
        form = _trace(instruction.opcode, modifiers, shapes, selectors, arch, parsed[-1].shape)
    target = form.control.target if form.control else None
    fillings = tuple([_fill(slot, parsed, instruction) for slot in form.slots])
    return Step(form, fillings, None if target is None else int(str(parsed[target].data[0]), 16))


@cache
def _selector_positions(name: str, modifiers: tuple[str, ...], shapes: tuple[Shape, ...]) -> list[int]:
    """The operands whose numbers choose the code."""
    definition, positions = _resolve(name, modifiers, shapes)
    return [at for declared, at in zip(definition.operands, positions, strict=True) if declared[0] == "k" and at >= 0]


@cache
def _resolve(name: str, modifiers: tuple[str, ...], shapes: tuple[Shape, ...]) -> tuple[Definition, list[int]]:
    if name not in definitions():
        raise Unsupported(f"the opcode {name}")
    candidates = [d for d in definitions()[name] if set(d.required) <= set(modifiers)]
    for modifier in modifiers:
        candidates = [d for d in candidates if d.knows(modifier)]
        if not candidates:
            raise Unsupported(f"the modifier .{modifier} of {name}")
    letters = "".join(KIND_LETTERS[shape.kind] for shape in shapes)
    for definition in candidates:
        if (positions := definition.match(letters)) is not None:
            return definition, positions
    raise Unsupported(f"{name} with these operands")


@cache
def _trace(
    name: str,
    modifiers: tuple[str, ...],
    shapes: tuple[Shape, ...],
    selectors: tuple[tuple[int, int], ...],
    arch: Architecture,
    guard: Shape | None,
) -> Form:
    definition, positions = _resolve(name, modifiers, shapes)
    numbers = dict(selectors)
    args = [
        Arg(shapes[at] if at >= 0 else Shape("true" if declared[0] == "p" else "zero"), at, selector=numbers.get(at))
        for declared, at in zip(definition.operands, positions, strict=True)
    ]
    form = _fill_in(lambda: definition.meaning(Op(name, modifiers, arch), *args), guard, len(shapes))
    if unread := set().union(*(arg.unread() for arg in args)):
        raise Unsupported(f"{' and '.join(sorted(unread))} on an operand of {name}")
    if any(value.op is Mark.UNMODELLED or isinstance(value.op, Clobber) for value in form.values):
        form.refusal = f"the opcode {name}"
    form.uses = _uses(form, [arg for arg in args if arg.given], definition.ports)
    return form


def _uses(form: Form, args: list[Arg], ports: str) -> dict[int, OperandUse]:
    sources = [arg for arg in args if not arg.is_result and KIND_LETTERS[arg.kind] != "p"]
    for arg in sources:
        if arg.kind == "R" and not arg.width:  # it is fetched although the result does not rest on it
            form.register(RegisterSlot("R", arg.operand))
    uses = {}
    for number, slot in enumerate(form.slots):
        if isinstance(slot, RegisterSlot) and slot.file == "R":
            arg = next(arg for arg in args if arg.operand == slot.operand)
            place = sources.index(arg) if arg in sources else None
            port = place if place is None or place >= len(ports) else "ABC".index(ports[place])
            uses[number] = OperandUse((arg.parts[slot.part] if arg.parts else arg).width or 1, port)
    return uses


def _fill_in(meaning: Callable[[], None], guard: Shape | None, guard_position: int) -> Form:
    form = Form()
    token = tracing.set(form)
    try:
        form.guard = Arg(guard, guard_position).holds if guard else TRUE
        meaning()
        form.writes = [_finish(form, write) for write in form.writes]
    finally:
        tracing.reset(token)
    return form


def _finish(form: Form, write: Write) -> Write:
    value = write.value
    if write.uniform and not _same_in_all_lanes(form, value):
        value = machine.first(value)
    guard = machine.ballot(TRUE) != 0 if write.uniform and form.guard is not TRUE else form.guard
    return write._replace(value=select(guard, value, write.target))


def _same_in_all_lanes(form: Form, value: Value) -> bool:
    if value.op in (CrossLane.BALLOT, CrossLane.FIRST):
        return True
    return not any(
        leaf.op in (Context.LANE, Context.ACTIVE)
        or (isinstance(leaf.op, Register) and form.file_of(leaf) not in ("UR", "UP"))
        for leaf in in_order([value])
    )


@cache
def _guess(name: str, shapes: tuple[Shape, ...], refusal: str) -> Form:
    """The most that an instruction with no meaning could change. The last shape is its guard's."""
    *operands, guard = shapes

    def clobber_everything() -> None:
        for position, shape in enumerate(operands):
            if is_register(shape.kind):
                arg = Arg(shape, position)
                arg.set(unmodelled(BOOL) if shape.kind in ("P", "UP") else [unmodelled(U32)] * 4)
        if any(shape.kind == "address" for shape in operands):
            machine.clobber(Space.GENERIC)
        steers = any(d.meaning.__module__.endswith(".control") for d in definitions().get(name, ()))
        wide = "MMA" in name  # matrix fragments span more than four registers
        if steers or wide or not operands or KIND_LETTERS[operands[0].kind] not in "rpm":
            machine.steer(Action.REFUSE)

    form = _fill_in(clobber_everything, guard if KIND_LETTERS[guard.kind] == "p" else None, len(operands))
    form.refusal = refusal
    return form


def _fill(slot: Slot, parsed: list[Parsed], instruction: Instruction) -> Filling:
    if isinstance(slot, RegisterSlot):
        return slot.file, parsed[slot.operand].data[slot.part]  # type: ignore[return-value]
    if isinstance(slot, WordSlot):
        return _word(slot, parsed, instruction)
    return (slot.file, slot.name) if isinstance(slot, ImpliedRegisterSlot) else slot


def _word(slot: WordSlot, parsed: list[Parsed], instruction: Instruction) -> int | Constant | Symbol:
    datum = parsed[slot.operand].data[slot.part]
    if isinstance(datum, Constant):
        return Constant(datum.bank, datum.offset + 4 * slot.word)
    if isinstance(datum, Symbol):
        return datum._replace(shift=datum.shift + 32 * slot.word)
    if isinstance(datum, int):
        return datum
    is_high_half = parsed[slot.operand + 1].shape.kind == "immediate"
    return _immediate(str(datum), slot.encoding, instruction.encoding, is_high_half) >> 32 * slot.word & 0xFFFFFFFF


def _immediate(text: str, encoding: Encoding, instruction_bits: int | None, is_high_half: bool) -> int:
    if "0x" in text:
        return int(text, 16)
    if "NAN" in text and instruction_bits is not None:  # the text hides the payload
        field = instruction_bits >> 32 & 0xFFFFFFFF
        return {"f64": field << 32, "f32": field, "bits": field}.get(encoding, field >> 16 * is_high_half & 0xFFFF)
    number = math.copysign(math.nan, -1 if text[0] == "-" else 1) if "NAN" in text else float(text)
    bits = int.from_bytes(struct.pack({"f64": ">d", "f16": ">e"}.get(encoding, ">f"), number))
    return bits >> 16 if encoding == "bf16" else bits
