"""Everything that the model knows of each instruction alone."""

from functools import lru_cache

from msgspec import Struct

from warpcount.code.model import Instruction, KernelCode
from warpcount.gpus.architectures import Architecture
from warpcount.models.issue import banks, control
from warpcount.models.issue.operands import Operands, Source, declared_operands
from warpcount.models.issue.pipes import pipe_of
from warpcount.models.issue.undeclared import guess_operands
from warpcount.results.issue import Control


class Step(Struct, frozen=True, gc=False):
    instruction: Instruction
    text: str
    pipe: str
    operands: Operands
    reads: banks.Reads
    control: Control | None


def steps_of(code: KernelCode, arch: Architecture) -> list[Step]:
    steps = []
    kept: tuple[Source, ...] = ()
    for one in code.instructions:
        text, pipe, operands, reads, marked = _alone(one.opcode, one.modifiers, one.operands, one.guard, arch)
        if kept:
            reads = _reads(operands.sources, kept, pipe, arch)
        bits, kept = one.control, marked
        if bits is not None and one.encoding is None and arch.generation != "Kepler":
            bits = control.with_reuse(bits, {source.port for source in marked})
        steps.append(Step(one, text, pipe, operands, reads, None if bits is None else control.decode(bits, arch)))
    return steps


_reads = lru_cache(maxsize=1 << 16)(banks.reads)


@lru_cache(maxsize=1 << 17)  # unrolled code repeats itself, and so do a library's kernels
def _alone(
    opcode: str, modifiers: tuple[str, ...], texts: tuple[str, ...], guard: str, arch: Architecture
) -> tuple[str, str, Operands, banks.Reads, tuple[Source, ...]]:
    """Its text, pipe and operands, its reads with an empty reuse cache, and the sources that it marks for reuse."""
    instruction, pipe = Instruction(0, opcode, modifiers, texts, guard), pipe_of(opcode, modifiers, arch)
    declared = declared_operands(instruction, arch) if arch.is_executed else None
    operands = declared or guess_operands(instruction, arch)
    marked = tuple([source for source in operands.sources if source.marked])
    return instruction.text, pipe, operands, _reads(operands.sources, (), pipe, arch), marked
