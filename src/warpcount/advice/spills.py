"""The mend for spills, and advice for kernels of which only the spilled bytes are known."""

from collections.abc import Iterable

from warpcount.results.advice import Advice
from warpcount.results.static import KernelSize

MOST_REGISTERS = 255
_LEAST_BYTES = 0.08
"""For each instruction of the kernel."""


def spill_mend(registers: int | None) -> str:
    if (registers or 0) >= MOST_REGISTERS - 1:
        return "A thread can have no more registers, so keep fewer values live: unroll less, or use smaller tiles."
    return "Allow more registers by loosening `__launch_bounds__` or `-maxrregcount`, or keep fewer values live."


def advice_from_figures(sizes: Iterable[KernelSize]) -> tuple[Advice, ...]:
    """The largest spills first."""
    spilling = (size for size in sizes if (size.spills or 0) > _LEAST_BYTES * (size.instructions or 0))
    return tuple(map(_advice, sorted(spilling, key=lambda size: -(size.spills or 0))))


def _advice(size: KernelSize) -> Advice:
    cost = f"Its code has {size.spill_stores:,} bytes of spill stores and {size.spill_loads or 0:,} of spill loads."
    return Advice("spills", size.demangled, cost, spill_mend(size.registers))
