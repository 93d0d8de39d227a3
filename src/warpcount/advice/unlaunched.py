"""Advice from the code alone. With no launch to simulate, it names only what costs in any launch."""

from collections.abc import Iterable

from warpcount.advice.instructions import Weights, suspects_in
from warpcount.advice.suspects import Suspect, worded
from warpcount.code.model import KernelCode
from warpcount.dataflow.flow import FlowGraph
from warpcount.results.advice import Advice

_TRIPS = 8
_LEAST_SHARES = {"spills": 0.02, "local-memory": 0.1, "doubles": 0.05, "division": 0.25}
_GLOBAL_ACCESSES = ("LDG", "STG", "LD", "ST", "ATOM", "ATOMG", "RED", "REDG", "TEX", "TLD")
_HIDDEN_BY_ACCESS = 20
"""So many instructions issue while DRAM serves a warp's access."""


def advice_for(kernels: Iterable[KernelCode]) -> tuple[Advice, ...]:
    """The greatest share of its kernel first."""
    found = [(code, suspect) for code in kernels for suspect in _plain_suspects(code)]
    found.sort(key=lambda pair: -pair[1].share)
    return tuple(dict.fromkeys(worded(code, suspect) for code, suspect in found))


def _plain_suspects(code: KernelCode) -> list[Suspect]:
    weights = _usual_weights(code)
    accesses = sum(
        weight for one, weight in zip(code.instructions, weights, strict=True) if one.opcode in _GLOBAL_ACCESSES
    )
    is_computing = sum(weights) > _HIDDEN_BY_ACCESS * accesses
    suspects = suspects_in(code, Weights(weights, f"the instructions, if each loop runs {_TRIPS} times"))
    return [
        one for one in suspects if one.share >= _LEAST_SHARES[one.kind] and (is_computing or one.kind != "division")
    ]


def _usual_weights(code: KernelCode) -> list[int]:
    """Slow paths count for nothing: the compiler's own routines, and the stack on lines that reduce a huge angle."""
    weights = [int(one.address not in code.padding) for one in code.instructions]
    for loop in FlowGraph(code).loops:
        sites = [site for block in loop.blocks for site in block.sites]
        reduces_angle = _is_angle_reduction([code.instructions[site].mnemonic for site in sites])
        for site in sites:
            weights[site] *= 0 if reduces_angle else _TRIPS
    return [
        0 if "__internal" in one.function else weight for one, weight in zip(code.instructions, weights, strict=True)
    ]


def _is_angle_reduction(mnemonics: list[str]) -> bool:
    """It multiplies a table of the bits of 2/pi into an array on the stack."""
    return len(mnemonics) < 32 and {"LDG.E.CONSTANT", "IMAD.WIDE.U32", "STL"} <= set(mnemonics)
