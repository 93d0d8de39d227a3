"""Turns the counters of the ops into rows, metrics and loops."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from operator import attrgetter
from typing import Any, NamedTuple

from warpcount.code.model import Instruction
from warpcount.engine.link.program import Program
from warpcount.engine.summary.descriptors import Products
from warpcount.engine.summary.operations import operations_of
from warpcount.engine.summary.outline import Edge, LoopOutline, outline_of
from warpcount.isa.decoder import guard_of
from warpcount.isa.driver_code import instructions_behind
from warpcount.native.layout.code import Count
from warpcount.results.launch import TOTAL, Loop, Row

Counts = list[list[int]]
"""The counters of each op."""


class _Site(NamedTuple):
    """What an instruction's row needs that no launch changes."""

    instruction: Instruction
    text: str
    padding: bool
    counter: int
    guard: int | None
    """The op that counts the lanes whose guard held."""
    never_holds: bool
    guard_is_unknown: bool
    is_unobservable: bool
    ops: list[int]
    event_ops: Sequence[int]
    driver_instructions: int
    is_in_wait: bool


@lru_cache(maxsize=64)
def _sites(program: Program) -> list[_Site]:
    plan = program.plan
    code, linked = plan.code, program.linked
    unknown_guards, unobservable = plan.unknown_guard_sites, plan.unobservable_sites
    in_waits = {site for wait in outline_of(plan).waits for site in wait.sites}
    own: dict[int, list[int]] = {}
    emitting = {op for ops in linked.event_ops.values() for op in ops}
    for op, site in enumerate(program.ops["site"].tolist()):
        if op not in emitting:
            own.setdefault(site, []).append(op)
    return [
        _Site(
            instruction,
            instruction.text,
            instruction.address in code.padding,
            counter,
            linked.guards.get(site),
            bool(instruction.guard) and guard_of(instruction) == (None, True),
            site in unknown_guards,
            site in unobservable,
            own.get(site, []),
            linked.event_ops.get(site, ()),
            instructions_behind(instruction),
            site in in_waits,
        )
        for site, (instruction, counter) in enumerate(zip(code.instructions, program.counters.tolist(), strict=True))
    ]


def rows_of(program: Program, counts: Counts) -> tuple[Row, ...]:
    rows, columns = [], program.plan.observer.columns if program.plan.observer else ()
    for site in _sites(program):
        executions, lanes = counts[site.counter][: Count.PREDICATED_ON]
        guarded = 0 if site.never_holds else lanes if site.guard is None else counts[site.guard][Count.PREDICATED_ON]
        executed, divergent = executions + (executions * site.driver_instructions if guarded else 0), 0
        polling = 0
        for op in site.ops:
            polling += counts[op][Count.POLLING_REPLAYS]
            executed += counts[op][Count.REPLAYS]
            divergent += counts[op][Count.DIVERGENT]
        observed: dict[str, Any] = {}
        if columns and not (executions and site.is_unobservable):
            observed = {column: sum(counts[op][at] for op in site.event_ops) for at, column in enumerate(columns)}
        instruction = site.instruction
        row = Row(
            instruction.address,
            instruction.opcode,
            site.text,
            executed,
            lanes,
            None if executions and site.guard_is_unknown else guarded,
            site.padding,
            instruction.function,
            instruction.source,
            divergent,
            inst_executed_polling=executed if site.is_in_wait else polling,
            is_spill=instruction.is_spill,
            **observed,
        )
        rows.append(row)
    return tuple(rows)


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
    iterations = counts[program.counters[loop.start]][Count.EXECUTIONS]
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
        last = counts[int(program.counters[site])]
        taken = last[Count.TAKEN]
        total += last[Count.EXECUTIONS] - taken + last[Count.DIVERGENT] if falls_through else taken
    return total
