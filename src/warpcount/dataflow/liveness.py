"""Whether anything can still read what a register holds."""

from bisect import bisect_left
from functools import cache

from warpcount.dataflow.dependence import Dependences
from warpcount.dataflow.flow import Block
from warpcount.ir.forms import Form
from warpcount.ir.operations import CrossLane, MatrixProduct, Permute, Register, Service
from warpcount.ir.values import Value, in_order
from warpcount.isa.decoder import RegisterName


@cache
def _reads(form: Form) -> list[Value]:
    return [value for value in in_order([*form.roots(), form.guard]) if isinstance(value.op, Register)]


@cache
def _may_read_inactive_lanes(form: Form) -> bool:
    is_for_whole_warp = bool(form.control and form.control.words) or any(write.uniform for write in form.writes)
    return is_for_whole_warp or any(
        isinstance(value.op, CrossLane | Permute | MatrixProduct | Service) for value in form.values
    )


class Liveness:
    """All registers count as read by a call or a return, and always if some step reads them in other threads' lanes."""

    def __init__(self, dependences: Dependences) -> None:
        self._dependences = dependences
        steps = (step for step in dependences.steps if _may_read_inactive_lanes(step.form))
        self._always = {step.register(value) for step in steps for value in _reads(step.form)}
        self._always |= {("R", number) for number in dependences.code.mask_registers.values()}  # which `check` reads
        self._uses: dict[tuple[Block, int], dict[RegisterName, bool]] = {}

    def is_live_after(self, step: int, register: RegisterName) -> bool:
        if register in self._always or register[0] not in ("R", "P"):
            return True
        flow, sites = self._dependences.flow, self._dependences.sites
        pending, seen = [(flow.block_of[sites[step]], step + 1)], set[Block]()
        while pending:
            block, first = pending.pop()
            is_read = self._first_uses(block, first).get(register)
            last = flow.instructions[block.sites[-1]]
            if is_read or (is_read is None and last.opcode in ("CALL", "RET")):
                return True
            following = [after for after in block.successors if after not in seen and is_read is None]
            seen.update(following)
            pending += ((after, bisect_left(sites, after.sites.start)) for after in following)
        return False

    def _first_uses(self, block: Block, first: int) -> dict[RegisterName, bool]:
        """From a step to the block's end, whether each is read before it is written. A guarded write reads it."""
        if (block, first) not in self._uses:
            uses = self._uses[block, first] = {}
            for step in self._dependences.steps[first : bisect_left(self._dependences.sites, block.sites.stop)]:
                for value in _reads(step.form):
                    uses.setdefault(step.register(value), True)
                for write in step.form.writes:
                    uses.setdefault(step.register(write.target), False)
        return self._uses[block, first]
