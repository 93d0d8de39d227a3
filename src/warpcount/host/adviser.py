"""Advice for a program: it examines a heavy launch of each kernel that matters, as often as the run can afford."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from warpcount.gpus.devices import Gpu
from warpcount.patterns import regex
from warpcount.results.advice import Advice
from warpcount.results.common import users_line
from warpcount.results.launch import TOTAL, LaunchResult, total_of
from warpcount.results.paths import SYSTEM
from warpcount.results.program import KernelSummary

if TYPE_CHECKING:  # the program starts before the engine is imported
    from warpcount.advice.launch import Examination
    from warpcount.device.modules import Function
    from warpcount.engine.inputs.launch import Launch
    from warpcount.engine.planning.options import Options

LEAST_INSTRUCTIONS = 20_000
"""A briefer launch takes hardly more than its fixed cost."""
_FREE_EXAMINATIONS, _INSTRUCTIONS_FOR_ANOTHER = 8, 20_000_000
_HEAVIER = 8
_LEAST_SAVING = 0.03
"""Of all launches' time."""
_LIBRARY = regex(r"\b(?:at|c10|cub|thrust|cutlass)::|^(?:void )?(?:cupy_|nccl)")


_Identity = tuple[str, int]


class _Examined(NamedTuple):
    instructions: int
    found: "Examination"


class Adviser:
    def __init__(self) -> None:
        self._examined: dict[_Identity, _Examined] = {}
        self._left_alone: set[_Identity] = set()
        self._unaffordable: set[_Identity] = set()
        self._made = self._executed = 0
        self._uses_pytorch = False

    def consider(
        self, gpu: Gpu, function: "Function", launch: "Launch", options: "Options", result: LaunchResult
    ) -> None:
        """A launch that has just ended, of at least LEAST_INSTRUCTIONS."""
        name, total = _identity(result), total_of(result)
        self._executed += total
        earlier = self._examined.get(name)
        if name in self._left_alone or (earlier and total < _HEAVIER * earlier.instructions):
            return
        self._uses_pytorch |= "at::native::" in result.demangled
        if _is_a_librarys(result, self._uses_pytorch):
            self._left_alone.add(name)
        elif self._made >= _FREE_EXAMINATIONS + self._executed // _INSTRUCTIONS_FOR_ANOTHER:
            self._unaffordable.add(name)
        else:
            from warpcount.device.timing import examine  # which a program of brief launches never needs

            self._examined[name] = _Examined(total, examine(gpu, function, launch, options, result, has_run=True))
            self._made += 1

    def advice(self, gpu: Gpu, kernels: Sequence[KernelSummary]) -> tuple[Advice, ...]:
        """The greatest predicted saving over all launches first."""
        if not any(found.advice for _, found in self._examined.values()):
            return ()
        cycles = {_identity(kernel): self._cycles(gpu, kernel) for kernel in kernels}
        ranked = []
        for name, (_, found) in self._examined.items():
            for one in found.advice:
                saving = cycles.get(name, 0) * (1 - 1 / one.speedup if one.speedup else 1) / sum(cycles.values())
                ranked += [(one.speedup is not None, saving, one)] * (saving >= _LEAST_SAVING)
        return tuple(one for *_, one in sorted(ranked, key=lambda entry: entry[:2], reverse=True))

    def gaps(self, kernels: Sequence[KernelSummary]) -> str:
        """What the advice leaves out, among the three hottest kernels."""
        for kernel in kernels[:3]:
            examined = self._examined.get(_identity(kernel))
            if examined and examined.found.gap:
                return f"{kernel.short_name}: {examined.found.gap}"
            if not examined and _identity(kernel) in self._unaffordable:
                return f"{kernel.short_name} was not examined, to keep the run quick. Choose it with --kernel."
        return ""

    def _cycles(self, gpu: Gpu, kernel: KernelSummary) -> float:
        """Scaled from its examined launch, or else as if it issued at the full rate."""
        from warpcount.gpus.timing import timing_of

        examined, each = self._examined.get(_identity(kernel)), 1 / gpu.sms / gpu.architecture.schedulers
        if examined and examined.found.cycles:
            each = examined.found.cycles / examined.instructions
        return each * (kernel.metrics[TOTAL] or 0) + kernel.launches * timing_of(gpu)[0].launch


def _identity(one: LaunchResult | KernelSummary) -> _Identity:
    """Kernels can share a name, as an autotuner's do."""
    return one.kernel, len(one.instructions)


def _is_a_librarys(result: LaunchResult, uses_pytorch: bool) -> bool:
    """Then there is no line that the user could mend. Some of PyTorch's kernels do not have it in their names."""
    lines = {users_line(row.source) for row in result.instructions}
    is_users = any(line and not line.file.startswith(SYSTEM) for line in lines)
    return not is_users and (any(lines) or uses_pytorch or bool(_LIBRARY.search(result.demangled)))
