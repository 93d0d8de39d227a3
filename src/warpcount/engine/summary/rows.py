"""Turns the counters of the ops into rows, metrics and loops."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import repeat
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from warpcount.dataflow.memos import remembered
from warpcount.engine.link.program import Program
from warpcount.engine.summary.descriptors import Products
from warpcount.engine.summary.operations import operations_of
from warpcount.engine.summary.outline import Edge, LoopOutline, outline_of
from warpcount.isa.decoder import guard_of
from warpcount.isa.driver_code import instructions_behind
from warpcount.native.layout.code import COUNTERS, Count
from warpcount.results.launch import TOTAL, Loop, Row

Counts = NDArray[Any]
"""The counters of each op, as int64 or as Python's integers."""

_OWN_FIELDS = ("address", "opcode", "text", "function", "source", "is_spill")


class RowMaker:
    """It works on whole columns, since a library's kernel has thousands of rows and may run only once."""

    def __init__(self, program: Program) -> None:
        self._program, self._plan, self.memo = program, program.plan, program.memo
        code, linked = program.plan.code, program.linked
        self._fixed = {name: list(map(attrgetter(name), code.instructions)) for name in _OWN_FIELDS}
        self._fixed["padding"] = list(map(code.padding.__contains__, self._fixed["address"]))
        self._guarded, self._guards = (
            np.array(list(part), np.intp) for part in (linked.guards, linked.guards.values())
        )
        self._is_event = np.zeros(len(program.ops), bool)
        self._is_event[[op for ops in linked.event_ops.values() for op in ops]] = True
        self._in_waits = [site for wait in outline_of(program.plan).waits for site in wait.sites]

    def rows(self, counts: Counts) -> tuple[Row, ...]:
        plan = self._plan
        executions, lanes = counts[self._program.counters, : Count.PREDICATED_ON].T
        guarded = lanes.copy()
        guarded[self._guarded] = counts[self._guards, Count.PREDICATED_ON]
        guarded[self._never_holding] = 0
        own = self._by_site(counts, ~self._is_event)
        executed, polling = executions + own[Count.REPLAYS], own[Count.POLLING_REPLAYS]
        for site, behind in self._driver_instructions.items():
            executed[site] += executions[site] * behind if guarded[site] else 0
        polling[self._in_waits] = executed[self._in_waits]
        columns = self._fixed | {
            "inst_executed": executed.tolist(),
            "thread_inst_executed": lanes.tolist(),
            "thread_inst_executed_true": _without(guarded, plan.unknown_guard_sites, executions),
            "divergent_branches": own[Count.DIVERGENT].tolist(),
            "inst_executed_polling": polling.tolist(),
        }
        if plan.observer:
            observed = zip(plan.observer.columns, self._by_site(counts, self._is_event), strict=False)
            columns |= {name: _without(column, plan.unobservable_sites, executions) for name, column in observed}
        return tuple(map(Row, *(columns.get(name) or repeat(None) for name in Row.__struct_fields__)))

    def _by_site(self, counts: Counts, chosen: NDArray[np.bool_]) -> Counts:
        """A row for each counter: its sum over each instruction's chosen ops."""
        sums = np.zeros((COUNTERS, len(self._program.counters)), counts.dtype)
        sites = self._program.ops["site"][chosen]
        for row, column in zip(sums, counts[chosen].T, strict=True):
            np.add.at(row, sites, column)
        return sums

    @remembered
    def _never_holding(self) -> list[int]:
        instructions = enumerate(self._plan.code.instructions)
        return [site for site, one in instructions if one.guard and guard_of(one) == (None, True)]

    @remembered
    def _driver_instructions(self) -> dict[int, int]:
        behind = map(instructions_behind, self._plan.code.instructions)
        return {site: count for site, count in enumerate(behind) if count}


def _without(column: Counts, unknown: Iterable[int], executions: Counts) -> list[int | None]:
    """Those of the unknown sites that ran have no value."""
    values: list[int | None] = column.tolist()
    for site in unknown:
        if executions[site]:
            values[site] = None
    return values


def metrics_of(
    rows: tuple[Row, ...], warps: int, observed_columns: Sequence[str], products: Products
) -> dict[str, int | None]:
    metrics = {
        TOTAL: _total(rows, "inst_executed"),
        "thread_inst_executed": _total(rows, "thread_inst_executed"),
        "thread_inst_executed_true": _total(rows, "thread_inst_executed_true"),
        "smsp__warps_launched.sum": warps,
        "smsp__sass_branch_targets_threads_divergent.sum": _total(rows, "divergent_branches"),
    }
    return metrics | operations_of(rows, products) | {column: _total(rows, column) for column in observed_columns}


def _total(rows: tuple[Row, ...], column: str) -> int | None:
    values = list(map(attrgetter(column), rows))
    return None if None in values else sum(values)


def loops_of(program: Program, counts: Counts, rows: tuple[Row, ...]) -> tuple[Loop, ...]:
    return tuple(_loop(program, counts, rows, loop) for loop in outline_of(program.plan).loops)


def _loop(program: Program, counts: Counts, rows: tuple[Row, ...], loop: LoopOutline) -> Loop:
    own = [rows[site] for sites in loop.blocks for site in sites]
    iterations = int(counts[program.counters[loop.start], Count.EXECUTIONS])
    repeats = passages(program, counts, loop.latches)
    lines = Counter(rows[latch.site].source[:1] for latch in loop.latches)
    source = max(lines, key=lambda line: (bool(line), lines[line]))
    return Loop(
        first=min(row.address for row in own),
        last=max(row.address for row in own),
        depth=loop.depth,
        instructions=len(own),
        entries=max(iterations - repeats, min(iterations, 1)),
        iterations=iterations,
        inst_executed=sum(row.inst_executed for row in own),
        source=source[0] if source else None,
    )


def passages(program: Program, counts: Counts, edges: Iterable[Edge]) -> int:
    """How often a warp took any of them."""
    total = 0
    for site, falls_through in edges:
        last = counts[program.counters[site]].tolist()
        taken = last[Count.TAKEN]
        total += last[Count.EXECUTIONS] - taken + last[Count.DIVERGENT] if falls_through else taken
    return total
