"""Advice for measured kernels. Only a few that look suspect are disassembled for it."""

from collections.abc import Sequence

from warpcount.analysis.sizes import Sized
from warpcount.code import arch as archs
from warpcount.errors import WarpcountError
from warpcount.results.advice import Advice
from warpcount.results.static import KernelSize
from warpcount.toolchain.disassembler import OLDEST_IN_WHEEL

_MOST_KERNELS, _MOST_INSTRUCTIONS = 50, 50_000


def inspect(kernels: Sequence[Sized]) -> tuple[tuple[Advice, ...], str]:
    """The advice, and what it leaves out. Of a kernel with several targets, the newest is looked at."""
    by_target = sorted(kernels, key=lambda kernel: archs.order(kernel.size.arch))
    newest = list({kernel.size.name: kernel for kernel in by_target if kernel.size.level == "sass"}.values())
    suspects = [kernel for kernel in newest if _is_suspect(kernel.size)]
    if not suspects:
        return (), ""
    from warpcount.advice.spills import advice_from_figures

    if len(newest) > _MOST_KERNELS or sum(kernel.size.instructions or 0 for kernel in suspects) > _MOST_INSTRUCTIONS:
        gap = "With so much code, the advice covers only spills, without their lines. Choose kernels with --kernel."
        return advice_from_figures(kernel.size for kernel in suspects), gap
    readable = [one for one in suspects if one.size.instructions and archs.number(one.size.arch) >= OLDEST_IN_WHEEL]
    try:
        advice, read = _from_code(readable)
    except WarpcountError as error:
        return advice_from_figures(kernel.size for kernel in suspects), f"The advice covers only spills. {error}"
    return advice + advice_from_figures(kernel.size for kernel in suspects if kernel.size.name not in read), ""


def _is_suspect(size: KernelSize) -> bool:
    opcodes = size.opcodes.keys()
    return bool(size.spills or {"LDL", "F2F", "FCHK"} & opcodes or {"MUFU", "F2I"} <= opcodes)


def _from_code(kernels: Sequence[Sized]) -> tuple[tuple[Advice, ...], set[str]]:
    """With the names of those that could be disassembled."""
    from warpcount.advice.unlaunched import advice_for
    from warpcount.analysis.breakdown import code_of, look_into

    pairs = zip(kernels, look_into(kernels), strict=True)
    codes = [code_of(kernel, provenance) for kernel, provenance in pairs if provenance.instructions]
    return advice_for(codes), {code.name for code in codes}
