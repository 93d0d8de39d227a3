"""Instructions that need not be there: spills, arrays on the stack, accidental doubles and divisions."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from warpcount.advice import idioms
from warpcount.advice.idioms import DivisionKind, Idiom
from warpcount.advice.spills import MOST_REGISTERS, spill_mend
from warpcount.advice.suspects import Suspect
from warpcount.code.model import KernelCode
from warpcount.dataflow.pressure import spill_sites
from warpcount.results.words import plural

_DIVISION_MENDS: dict[DivisionKind, str] = {
    "integer": "Make the divisor a compile-time constant or a power of two, or carry the indices along instead.",
    "64-bit integer": "Divide in 32 bits where the values fit, or make the divisor a compile-time constant.",
    "float": "Multiply by a reciprocal that is computed once, or use `__fdividef` if an error of 2 ulp will do.",
}


class Weights(NamedTuple):
    """How often each instruction runs, and what a share of that is called."""

    executed: Sequence[int]
    whole: str

    def blame(self, sites: Sequence[int]) -> dict[int, int]:
        return {site: self.executed[site] for site in sites if self.executed[site]}

    def share(self, sites: Sequence[int]) -> float:
        return sum(self.executed[site] for site in sites) / max(sum(self.executed), 1)

    def phrase(self, sites: Sequence[int]) -> str:
        return f"{max(self.share(sites), 0.01):.0%} of {self.whole}"


def suspects_in(code: KernelCode, weights: Weights) -> Iterator[Suspect]:
    spills = spill_sites(code)
    found = _spills(code, weights, spills), _arrays(code, weights, spills), _doubles(code, weights)
    return (suspect for suspect in (*found, _division(code, weights)) if suspect and suspect.blame)


def _spills(code: KernelCode, weights: Weights, sites: list[int]) -> Suspect:
    blame, share = weights.blame(sites), weights.share(sites)
    if 2 * sum(weight for site, weight in blame.items() if code.instructions[site].function) > sum(blame.values()):
        cost = f"A called function keeps registers on the stack, which takes {weights.phrase(sites)}."
        mend = "Let it be inlined: remove `__noinline__` and calls through pointers, and turn recursion into a loop."
        return Suspect("spills", cost, mend, blame, share, lambda model: model.without(sites))
    room = plural(code.registers, "register") if code.registers else "registers"
    cost = f"A thread's values do not fit in its {room}, and spills and refills are {weights.phrase(sites)}."
    needed = (code.registers or 0) + (code.local or 0) // 4
    registers = needed if needed <= MOST_REGISTERS else None
    return Suspect(
        "spills", cost, spill_mend(code.registers), blame, share, lambda model: model.without(sites, registers)
    )


def _arrays(code: KernelCode, weights: Weights, spills: list[int]) -> Suspect | None:
    """The stack also passes arguments and saves registers in calls, but always at fixed offsets."""
    local = {site: one for site, one in enumerate(code.instructions) if one.opcode in ("LDL", "STL")}
    sites = sorted(local.keys() - set(spills))
    indexed = [site for site in sites if "[R1]" not in local[site].text and "[R1+" not in local[site].text]
    if not indexed:
        return None
    cost = f"An array with a variable index is in local memory, and its accesses are {weights.phrase(sites)}."
    mend = "Unroll the loops over it so that every index is a constant, or move it to shared memory."
    blame = weights.blame(indexed)
    return Suspect("local-memory", cost, mend, blame, weights.share(sites), lambda model: model.without(sites))


def _doubles(code: KernelCode, weights: Weights) -> Suspect:
    own, routines = idioms.promotions(code)
    sites = own + routines
    spared = [site for site in own if code.instructions[site].opcode == "F2F"] + routines
    arithmetic = [site for site in own if code.instructions[site].opcode in idioms.DOUBLE_ARITHMETIC]
    cost = f"Floats are converted to doubles to be worked on, which takes {weights.phrase(sites)}."
    mend = "Write constants as floats, such as `0.1f`, and call float functions, such as `powf`."
    blame, share = weights.blame(own), weights.share(sites)
    return Suspect("doubles", cost, mend, blame, share, lambda model: model.in_float(arithmetic, spared))


def _division(code: KernelCode, weights: Weights) -> Suspect | None:
    """The costliest kind, since each has its own mend."""
    found = idioms.divisions(code)
    if not found:
        return None
    kind = max(found, key=lambda kind: weights.share(_all_of(found[kind])))
    sites = _all_of(found[kind])
    cost = f"A GPU has no instruction for {kind} division, and the steps that stand for it are {weights.phrase(sites)}."
    blame, share = weights.blame(found[kind].sites), weights.share(sites)
    return Suspect("division", cost, _DIVISION_MENDS[kind], blame, share, lambda model: model.without(sites))


def _all_of(idiom: Idiom) -> list[int]:
    return idiom.sites + idiom.routines
