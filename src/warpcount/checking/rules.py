"""What each instruction means to the native checker."""

import ctypes
from collections.abc import Mapping

from warpcount.checking import idioms
from warpcount.checking.intervals import quiet_sites
from warpcount.code.model import Instruction
from warpcount.dataflow.dependence import Computed
from warpcount.dataflow.slicing import Place
from warpcount.engine.planning.plan import Plan
from warpcount.errors import InputError
from warpcount.ir.operations import Atomic, Store
from warpcount.ir.spaces import Space
from warpcount.isa.decoder import RegisterName
from warpcount.isa.syntax import is_register, parse_operand
from warpcount.native.layout.checks import MAX_ACCESS_SITES, CheckedOperand, CheckRule, Duty, Scope
from warpcount.native.layout.code import ALL_LANES

_SHUFFLES = {"IDX": Duty.SHUFFLE_INDEX, "UP": Duty.SHUFFLE_UP, "DOWN": Duty.SHUFFLE_DOWN, "BFLY": Duty.SHUFFLE_XOR}
_DUTIES = {
    "WARPSYNC": Duty.SYNC_WARP,
    "BAR": Duty.BLOCK_BARRIER,
    "LDGDEPBAR": Duty.COMMIT_COPIES,
    "UTMACMDFLUSH": Duty.COMMIT_COPIES,
    # `__syncwarp()` becomes a NOP where the compiler knows that the lanes are together.
    **dict.fromkeys(("NOP", "VOTE", "VOTEU", "MATCH", "REDUX", "CREDUX", "ELECT", "WARPGROUP"), Duty.JOIN_LANES),
}
_BULK_COPIES = ("UBLKCP", "UBLKRED", "UTMALDG", "UTMASTG", "UTMAREDG")
_ASYNC_COPIES = (*_BULK_COPIES, "LDGSTS", "STAS", "REDAS")
_BY_WHOLE_WARP = (*_BULK_COPIES, "LDSM", "STSM", "UMEMSETS", "SYNCS", "USYNCS", "SYNCSU", "UGETNEXTWORKID")
_BY_POINTER = ("LD", "ST", "ATOM", "RED")
_ARRIVALS = ("SYNCS", "USYNCS", "SYNCSU", "ARRIVES", "UTCBAR")


def duty_of(instruction: Instruction) -> Duty:
    match instruction.opcode, instruction.modifiers, instruction.operands:
        case "SHFL", (mode, *_), _:
            return _SHUFFLES.get(mode, Duty.NONE)
        case "MEMBAR", modifiers, _:
            return Duty.BLOCK_FENCE if {"CTA", "SM"} & set(modifiers) else Duty.DEVICE_FENCE
        case "DEPBAR", _, ("SB0", _, *_):
            return Duty.AWAIT_COPIES
    return _DUTIES.get(instruction.opcode, Duty.NONE)


def is_shuffle(instruction: Instruction) -> bool:
    return duty_of(instruction) in _SHUFFLES.values()


class Rules:
    """For the launches that have one plan."""

    def __init__(self, plan: Plan, rows: Mapping[RegisterName, int]) -> None:
        self._plan, self._rows, self._instructions = plan, rows, plan.dependences.code.instructions
        self.accesses: dict[int, list[Computed]] = {}
        """By instruction."""
        for access in plan.slicer.accesses:
            if access.value.access.space != Space.CONSTANT:
                self.accesses.setdefault(plan.dependences.sites[access.step], []).append(access)
        if len(self.accesses) > MAX_ACCESS_SITES:
            raise InputError(f"A kernel with over {MAX_ACCESS_SITES:,} loads and stores cannot be checked. Split it.")
        self.access_sites = (ctypes.c_uint32 * len(self.accesses))(*self.accesses)
        self.table = (CheckRule * len(self._instructions))()
        for rule, instruction in zip(self.table, self._instructions, strict=True):
            if duty := duty_of(instruction):
                self._describe_duty(rule, instruction, duty)
        for slot, site in enumerate(self.accesses):
            self._describe_access(self.table[site], site, slot)
        self._describe_uses()
        self.has_async_copies = any(self.table[site].is_async_copy for site in self.accesses)

    def global_places(self, site: int) -> set[Place]:
        places = (place for access in self.accesses[site] for place in self._plan.slicer.places_of(access))
        return {place for place in places if place.space == Space.GLOBAL}

    def _describe_duty(self, rule: CheckRule, instruction: Instruction, duty: Duty) -> None:
        operands = [operand for operand in instruction.operands if not operand.lstrip("!U").startswith("P")]
        register = self._plan.code.mask_registers.get(instruction.address)
        rule.duty, rule.mask = duty, self._operand(f"{ALL_LANES:#x}" if register is None else f"R{register}")
        if duty is Duty.AWAIT_COPIES:
            rule.operands[0] = self._operand(operands[1])
        elif duty is Duty.SYNC_WARP and "ALL" not in instruction.modifiers:
            rule.mask = self._operand(operands[0])
        elif is_shuffle(instruction):
            rule.operands[:], rule.result_row = list(map(self._operand, operands[-2:])), self._operand(operands[0]).row

    def _operand(self, text: str) -> CheckedOperand:
        """One whose value is out of reach stands for a full mask."""
        shape, (datum, *_) = parse_operand(text)
        if is_register(shape.kind) and isinstance(datum, int) and not shape.marks:
            return CheckedOperand(self._rows.get((shape.kind, datum), -1), ALL_LANES)
        is_zero = shape.kind == "zero" and not shape.marks
        return CheckedOperand(
            -1, int(text, 0) & ALL_LANES if shape.kind == "immediate" else 0 if is_zero else ALL_LANES
        )

    def _describe_access(self, rule: CheckRule, site: int, slot: int) -> None:
        instruction, slicer = self._instructions[site], self._plan.slicer
        opcode, modifiers = instruction.opcode, set(instruction.modifiers)
        effects = [access.value.op for access in self.accesses[site]]
        updates = [effect for effect in effects if isinstance(effect, Atomic)]
        rule.slot, rule.is_async_copy = slot, opcode in _ASYNC_COPIES
        rule.overwrites = bool(modifiers & {"EXCH", "AND"})
        rule.is_collective = opcode in _BY_WHOLE_WARP or opcode.endswith("GMMA") or opcode.startswith("UTC")
        signals = any(effect.space == Space.MBARRIER for effect in updates)
        rule.arrives = signals or (bool(updates) and (opcode in _ARRIVALS or "ARRIVE" in modifiers))
        rule.completes_copies = rule.arrives and (rule.is_async_copy or opcode == "ARRIVES")
        rule.releases = rule.arrives and not signals  # before sm_90, a wait is a loop of plain loads
        rule.polls = "PHASECHK" in modifiers
        if modifiers & {"STRONG", "MMIO"} or any(
            not rule.is_async_copy or one.space != Space.MBARRIER for one in updates
        ):
            rule.scope = Scope.BLOCK if {"CTA", "SM"} & modifiers else Scope.DEVICE
        places = self.global_places(site)
        rule.reads_written_buffer = any(map(slicer.sources, places))
        if len(places) == 1 and opcode.startswith(_BY_POINTER):
            (buffer,) = (place.buffer for place in places)
            rule.array = 0 if buffer is None else buffer + 1

    def _describe_uses(self) -> None:
        """What follows from the code around an access."""
        plan, table = self._plan, self.table
        for site in {*(site for loop in plan.waits.loops for site in loop.polls), *(w.poll for w in plan.waits.all)}:
            table[site].polls |= not table[site].scope
        for site in idioms.first_guesses(plan.dependences):
            table[site].scope = Scope.DEVICE
        for site in idioms.write_backs(plan.dependences):
            table[site].writes_back = True
        for site in idioms.after_fences(plan.dependences.flow, self.accesses):
            table[site].releases |= any(isinstance(one.value.op, Store | Atomic) for one in self.accesses[site])
        for site in quiet_sites(plan.slicer, self.accesses):
            table[site].is_quiet = True
        # One thread's arrival speaks for the products of its whole warpgroup.
        for site in self.accesses if any(table[site].arrives for site in self.accesses) else ():
            table[site].ends_unseen = self._instructions[site].opcode.endswith("GMMA")
