"""A kernel as the readers deliver it and everything else consumes it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from warpcount.results.common import Record, ResourceUsage, SourceLine

DEVICE_RUNTIME = "__cudaCDP2"
"""cuda_device_runtime_api.h puts this in place of `cuda` in the name of each call that a kernel can make."""
_CHANGING_CALLS = ("malloc", "free", "cudaGraphSetConditional")

ALLOCATOR_MBARRIER = 0x48
"""From CUDA 13 on. Earlier cubins have a symbol for it."""


class Instruction(Record, frozen=True, gc=False):
    """One SASS instruction of any generation."""

    address: int
    opcode: str
    """The base mnemonic: IMAD for IMAD.WIDE."""
    modifiers: tuple[str, ...] = ()
    operands: tuple[str, ...] = ()
    """As printed, `.reuse` included, but with code labels as hex addresses: `RET R6 0x0` has two."""
    guard: str = ""
    """`!P0` for `@!P0`."""
    encoding: int | None = None
    """The instruction's bits, where the input has them."""
    control: int | None = None
    """Its scheduling bits: a byte on Kepler, 21 bits from Maxwell on."""
    targets: tuple[int, ...] = ()
    """Where an indirect jump can go, if the input says."""
    function: str = ""
    """The called function that holds it, mangled; empty in the kernel's own body."""
    source: tuple[SourceLine, ...] = ()
    """The line itself, then the calls that it was inlined at."""
    is_spill: bool = False
    """Whether the compiler has marked it as a spill or a refill."""

    @property
    def mnemonic(self) -> str:
        return ".".join((self.opcode, *self.modifiers))

    @property
    def text(self) -> str:
        text = ".".join((self.opcode, *self.modifiers)) if self.modifiers else self.opcode
        text = f"{text} {', '.join(self.operands)}".rstrip()
        return f"@{self.guard} {text}" if self.guard else text

    @property
    def place(self) -> str:
        """Names the instruction in a message."""
        line = f" ({self.source[-1]})" if self.source else ""
        return f"`{self.text}` at {self.address:#06x}{line}"


@dataclass(frozen=True)
class Parameter:
    offset: int
    """From the first parameter."""
    size: int


@dataclass(frozen=True)
class Relocation:
    """Eight bytes at `offset` that hold the address of `symbol` plus `addend`."""

    offset: int
    symbol: str
    addend: int = 0


@dataclass(frozen=True)
class Segment:
    """Initial bytes, with zeros after them up to `size`."""

    data: bytes
    size: int
    relocations: tuple[Relocation, ...] = ()


@dataclass(frozen=True)
class ConstantVariable:
    bank: int
    offset: int
    size: int


@dataclass(frozen=True, eq=False)
class ModuleData:
    """What the kernels of one cubin share."""

    variables: Mapping[str, Segment] = field(default_factory=dict)
    """Each `__device__` variable and string literal, by symbol."""
    banks: Mapping[int, Segment] = field(default_factory=dict)
    """Constant banks by number: 3 holds `__constant__` variables and 4 holds addresses."""
    constants: Mapping[str, ConstantVariable] = field(default_factory=dict)
    managed: frozenset[str] = frozenset()
    """The variables that are `__managed__`."""


@dataclass(frozen=True)
class LaunchNeeds:
    """How a framework launches a kernel that it compiled."""

    threads: int
    dynamic_shared: int
    scratch: tuple[int, ...] = ()
    """For each pointer that the framework adds after the kernel's own parameters, its bytes for one block."""
    cluster: tuple[int, int, int] = (1, 1, 1)
    is_cooperative: bool = False
    stages: int | None = field(default=None, compare=False)
    """Of its software pipeline."""


@dataclass(frozen=True, eq=False)
class KernelCode:
    """One kernel for one architecture. Whatever the input does not say is None."""

    name: str
    """Mangled."""
    arch: str
    """Such as `sm_90` or `sm_90a`."""
    instructions: tuple[Instruction, ...]
    """By rising address, the entry first. Separately compiled callees follow at addresses of their own."""
    padding: frozenset[int] = frozenset()
    """The addresses of each closing branch-to-self and the NOPs after it."""
    compiler: str = "unknown"
    parameters: tuple[Parameter, ...] | None = None
    parameter_base: int | None = None
    """The first parameter's offset in constant bank 0."""
    registers: int | None = None
    shared: int | None = None
    """Static shared memory in bytes, without the part that the system reserves."""
    local: int | None = None
    """The stack that a thread needs, in bytes, apart from recursion."""
    spills: tuple[int, int] | None = None
    """Bytes of spill stores and loads, with those of the functions that it calls."""
    barriers: int | None = None
    mask_registers: Mapping[int, int] = field(default_factory=dict)
    """By the address of a `__syncwarp`, shuffle or vote, the register that holds its mask, unless that is full."""
    max_threads: int | None = None
    """From `__launch_bounds__`."""
    required_block: tuple[int, int, int] | None = None
    cluster: tuple[int, int, int] | None = None
    """From `__cluster_dims__`."""
    needs_cluster: bool = False
    max_cluster: int | None = None
    """In blocks, from `__launch_bounds__`."""
    allocator_mbarrier: int = ALLOCATOR_MBARRIER
    """Where in reserved shared memory a pair of blocks meets to allocate tensor memory."""
    banks: Mapping[int, Segment] = field(default_factory=dict)
    """The kernel's own constant banks: 2 holds jump tables and literals."""
    functions: Mapping[str, int] = field(default_factory=dict)
    """The address of each function in `instructions`, by symbol."""
    data: ModuleData | None = None
    """None for a listing, which holds no data."""
    needs: LaunchNeeds | None = None
    is_left_to_driver: bool = False
    """It was assembled here from PTX that the build leaves for a driver to compile."""
    gap: str = ""
    """Where a paste lacks instructions, as in `at 0x0040`. It then cannot be executed."""
    source_texts: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The lines of each file that belongs to its build."""

    @cached_property
    def resources(self) -> ResourceUsage:
        return ResourceUsage(self.registers, self.shared, self.local, *(self.spills or ()))

    @cached_property
    def uses_device_runtime(self) -> bool:
        return any(DEVICE_RUNTIME in operand for one in self.instructions for operand in one.operands)

    @cached_property
    def changes_driver_state(self) -> bool:
        """It can allocate, launch or steer a graph, so running it twice is not running it once."""
        calls = [one.text for one in self.instructions if one.opcode == "CALL" and "ABS" in one.modifiers]
        # A linked program takes the function's address from a constant bank, which all of its kernels share.
        banks = self.data.banks.values() if self.data and calls else ()
        in_banks = {relocation.symbol for bank in banks for relocation in bank.relocations}
        return self.uses_device_runtime or any(
            name in in_banks or any(call.endswith(f"sym({name})") for call in calls) for name in _CHANGING_CALLS
        )
