"""How a kernel's instructions issue. A figure is None where the input cannot tell."""

from typing import Literal

from warpcount.results.advice import Advice
from warpcount.results.common import Document, Occupancy, Record, SourceLine
from warpcount.results.launch import Certainty
from warpcount.results.timing import Prediction


class Control(Record, frozen=True):
    """What the compiler told the scheduler about one instruction."""

    bits: int
    stall: int | None
    """Cycles until the warp's next instruction may issue."""
    yields: bool = False
    write_barrier: int | None = None
    read_barrier: int | None = None
    """The barriers that it holds until its result is written, and until its operands are read."""
    waits: tuple[int, ...] = ()
    """The barriers that it waits for."""
    reuse: tuple[int, ...] = ()
    """The operand slots that it keeps in the reuse cache."""


class BankConflict(Record, frozen=True):
    bank: int
    registers: tuple[str, ...]


class IssueRow(Record, frozen=True, gc=False):
    address: int
    opcode: str
    text: str
    pipe: str
    read_cycles: int | None
    """The most registers that it reads from one bank, and at least 1."""
    conflicts: tuple[BankConflict, ...] = ()
    reused: tuple[str, ...] = ()
    """The registers that came from the reuse cache."""
    control: Control | None = None
    pair: Literal["first", "second"] | None = None
    unpaired_because: str = ""
    """Why it does not pair with the next instruction, where a rule shows it."""
    inst_executed: int | None = None
    padding: bool = False
    source: SourceLine | None = None


class IssueCounts(Record, frozen=True):
    """For one warp and one pass, or for a whole launch. Replays are not in them."""

    instructions: int
    inst_issued1: int | None
    inst_issued2: int | None
    stall_cycles: int | None
    conflicts: int | None
    """The instructions with a register-bank conflict."""
    most_pairs: int | None = None
    """Where the hardware decides what pairs: the most that it could."""


class IssueLoop(Record, frozen=True):
    first: int
    last: int
    depth: int
    """The loops around it."""
    counts: IssueCounts
    """For one pass, with each inner loop taken once."""
    source: SourceLine | None = None


class CycleBound(Record, frozen=True):
    resource: str
    cycles: int


class LaunchIssue(Record, frozen=True):
    grid: tuple[int, int, int]
    block: tuple[int, int, int]
    certainty: Certainty
    gpu: str
    sms_used: int
    counts: IssueCounts
    pipes: dict[str, int]
    """Executed instructions by pipe."""
    cycle_bound: int
    """The busiest SM is active for at least this many cycles. It is no prediction."""
    bound_by: str
    bounds: tuple[CycleBound, ...]
    """Each resource's own bound, highest first."""
    clock_mhz: int | None = None
    """The GPU's boost clock, at which the cycles take least time."""
    prediction: Prediction | None = None
    unpredicted_because: str = ""


class KernelIssue(Record, frozen=True):
    name: str
    """Mangled."""
    demangled: str
    arch: str
    compiler: str
    dual_issue_pairs: int | None
    one_pass: IssueCounts
    instructions: tuple[IssueRow, ...]
    loops: tuple[IssueLoop, ...] = ()
    notes: tuple[str, ...] = ()
    occupancy: Occupancy | None = None
    occupancy_threads: int | None = None
    """The block size that `occupancy` is for."""
    launch: LaunchIssue | None = None


class IssueResult(Document, frozen=True, kw_only=True, tag="issue"):
    kernels: tuple[KernelIssue, ...]
    advice: tuple[Advice, ...] | None = None
    """Of the launch, or else from the code alone. None if it was not asked for."""
    advice_gap: str = ""
    """What the advice leaves out, and why."""
