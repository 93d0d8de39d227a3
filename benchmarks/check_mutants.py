"""How many bugs `check` finds, of those made by taking one barrier or one bound out of a recorded kernel.

What a mutant does is decided without `check`, by `Kernel.run` on the recorded launches in four orders of the warps.
A barrier is needed if the kernel faults without it, or leaves other results in any of those orders.
A bound is needed if the kernel faults without it, or its results come to depend on the order. If they are only wrong,
and alike in all orders, the comparison was arithmetic and kept no access in its buffer. Those are counted apart.
Results that the unchanged kernel itself leaves differently in those orders are ignored.

usage: PYTHONPATH=. python benchmarks/check_mutants.py [SUITE...]
"""

import re
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from enum import IntEnum
from pathlib import Path
from unittest import mock

from mutants import Mutant, applied, mutants_of

import warpcount
from recorder.recordings import TOTAL, Case, read_suite
from recorder.suite import source_of
from warpcount.engine.execute.runner import Runner

SUITES = ("basics", "control", "numeric", "hazards", "algorithms", "groups", "collectives", "accesses")
ORDERS = ((False, 0), (True, 0), (False, 30), (True, 7))
"""Whether later warps go first, and the instructions in a warp's turn, with 0 for as many as it can run."""
LONGEST_LAUNCH = 1_000_000
BUDGET = 5 * LONGEST_LAUNCH

Results = list[bytes] | None


class Harm(IntEnum):
    NONE = 0
    WRONG_NUMBERS = 1
    BUG = 2


WORDS = {Harm.NONE: "no result changes", Harm.WRONG_NUMBERS: "only wrong numbers", Harm.BUG: "needed"}


def build(source: str) -> warpcount.Module:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "kernels.cu")
        path.write_text(source)
        return warpcount.load(path, flags=["-std=c++17", "-w"])


def launch(module: warpcount.Module, case: Case, method: str, arguments: list, **options: int) -> object:
    kernel = module.kernel(case["kernel"]).isolated()
    return getattr(kernel, method)(case["grid"], case["block"], arguments, case["shared"], budget=BUDGET, **options)


def results_in_each_order(module: warpcount.Module, case: Case) -> Iterator[Results]:
    """None stands for a fault."""
    prepare = Runner.prepare
    for order in ORDERS:

        def prepare_in_order(runner: Runner, *given: object, order: tuple[bool, int] = order) -> None:
            prepare(runner, *given)
            runner.worker.policy.is_backwards, runner.worker.policy.quantum = order

        arguments = case.arguments()
        try:
            with mock.patch.object(Runner, "prepare", prepare_in_order):
                launch(module, case, "run", arguments, threads=1)
        except warpcount.KernelFault:
            yield None
        else:
            yield [argument.tobytes() for argument in arguments]


class Suite:
    def __init__(self, name: str) -> None:
        self.name, self.source = name, source_of(name)
        self._module = build(self.source)
        self._cases = [case for case in read_suite(name) if case.cubin.stem == name]
        self._cases = [case for case in self._cases if "runs" not in case or case["runs"][TOTAL][0] < LONGEST_LAUNCH]
        self._expected: dict[str, dict[int, bytes]] = {}
        self._lines = {case["kernel"]: self._lines_of(case["kernel"]) for case in self._cases}

    def rounds(self) -> Iterator[dict[Mutant, set[str]]]:
        """Mutants that touch different kernels share one build."""
        waiting = {mutant: kernels for mutant in mutants_of(self.source) if (kernels := self._kernels_with(mutant))}
        while waiting:
            chosen: dict[Mutant, set[str]] = {}
            for mutant in list(waiting):
                if all(waiting[mutant].isdisjoint(kernels) for kernels in chosen.values()):
                    chosen[mutant] = waiting.pop(mutant)
            yield chosen

    def judge(self, module: warpcount.Module, kernels: set[str]) -> tuple[Harm, bool]:
        """What the mutant does, and whether `check` has a finding."""
        cases = [case for case in self._cases if case["kernel"] in kernels]
        harm = max(self._harm(module, case) for case in cases)
        return harm, any(launch(module, case, "check", case.arguments()).findings for case in cases)

    def _harm(self, module: warpcount.Module, case: Case) -> Harm:
        if case["name"] not in self._expected:
            assert not launch(self._module, case, "check", case.arguments()).findings, case
            versions = enumerate(zip(*results_in_each_order(self._module, case), strict=True))
            self._expected[case["name"]] = {index: each[0] for index, each in versions if len(set(each)) == 1}
        expected, results = self._expected[case["name"]], list(results_in_each_order(module, case))
        if None in results:
            return Harm.BUG
        outcomes = {tuple(got[index] for index in expected) for got in results}
        return (
            Harm.BUG if len(outcomes) > 1 else Harm.NONE if tuple(expected.values()) in outcomes else Harm.WRONG_NUMBERS
        )

    def _lines_of(self, kernel: str) -> set[int]:
        instructions = self._module.kernel(kernel).code.instructions
        return {place.line for one in instructions for place in one.source if place.file.endswith("kernels.cu")}

    def _kernels_with(self, mutant: Mutant) -> set[str]:
        """Those that have code from the function that holds it."""
        line = mutant.line_in(self.source)
        starts = [number for number, text in enumerate(self.source.splitlines(), 1) if re.match(r"[^\s}]", text)]
        first = max(start for start in starts if start <= line)
        end = min((start for start in starts if start > line), default=sys.maxsize)
        return {kernel for kernel, lines in self._lines.items() if any(first <= each < end for each in lines)}


def main() -> None:
    tally: Counter[tuple[str, Harm, bool]] = Counter()
    for suite in map(Suite, sys.argv[1:] or SUITES):
        for mutants in suite.rounds():
            module = build(applied(suite.source, list(mutants)))
            for mutant, kernels in mutants.items():
                harm, is_found = suite.judge(module, kernels)
                harm = Harm.BUG if harm and mutant.kind == "barrier" else harm
                tally[mutant.kind, harm, is_found] += 1
                if bool(harm) != is_found:
                    place, text = (
                        f"{suite.name}.cu:{mutant.line_in(suite.source)}",
                        suite.source[mutant.start : mutant.end],
                    )
                    print(
                        f"{'found' if is_found else 'missed'}, {WORDS[harm]}: {place} without {text.strip()}",
                        flush=True,
                    )
    for kind, harm in sorted({key[:2] for key in tally}, key=lambda key: (key[0], -key[1])):
        found, missed = tally[kind, harm, True], tally[kind, harm, False]
        print(f"{kind}s, {WORDS[harm]}: {found} of {found + missed} have a finding")


if __name__ == "__main__":
    main()
