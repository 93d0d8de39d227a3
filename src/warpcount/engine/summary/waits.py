"""Splits a launch's total into the work and the polling."""

from warpcount.certainty import verdict
from warpcount.engine.link.program import Program
from warpcount.engine.summary.outline import WaitOutline, outline_of
from warpcount.engine.summary.rows import Counts, passages
from warpcount.native.layout.code import Count
from warpcount.results.launch import Doubt, Row, Wait, Waiting


def waiting_in(program: Program, counts: Counts, rows: tuple[Row, ...], total_varies: bool) -> Waiting | None:
    ran = [wait for wait in outline_of(program.plan).waits if rows[wait.head_end].inst_executed]
    if not ran:
        return None
    each = tuple(_counted(program, counts, rows, wait) for wait in ran)
    polling = sum(row.inst_executed_polling for row in rows)
    work = sum(row.inst_executed for row in rows) - polling
    doubt = (_doubt_of_lanes(program, rows, ran) or _doubt_of_split(program, counts)) if total_varies else None
    return Waiting(work, polling, sum(wait.least for wait in each), doubt, each)


def _counted(program: Program, counts: Counts, rows: tuple[Row, ...], wait: WaitOutline) -> Wait:
    tries = int(counts[program.counters[wait.first_try], Count.EXECUTIONS])
    entries = max(tries - passages(program, counts, wait.latches), 1)
    polling = sum(rows[site].inst_executed for site in wait.sites)
    addresses = tuple(sorted(rows[site].address for site in wait.sites))
    return Wait(rows[wait.poll].address, addresses, entries, polling, min(entries * wait.shortest, polling))


def _doubt_of_lanes(program: Program, rows: tuple[Row, ...], ran: list[WaitOutline]) -> Doubt | None:
    """Lanes that leave a wait apart may run the work after it apart."""
    instructions = program.plan.code.instructions
    split = next((site for wait in ran for site in wait.leaving if rows[site].divergent_branches), None)
    if split is None:
        return None
    reason = f"The lanes of a warp stop waiting at different tries, at {instructions[split].place}."
    return verdict.doubt(True, reason, rows[split].address)


def _doubt_of_split(program: Program, counts: Counts) -> Doubt | None:
    """What both parts of the warp then run is counted twice, and cannot be told from the work."""
    op = next((op for op in program.linked.wait_ends if counts[op][Count.TAKEN]), None)
    if op is None:
        return None
    after = program.plan.code.instructions[program.ops["site"][op]]
    reason = f"Some lanes of a warp go on without those that wait before {after.place}."
    return verdict.doubt(True, reason, after.address)
