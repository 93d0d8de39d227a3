"""One launch: the answer, what to mend, the reason, where the instructions went, and the annotated listing."""

import itertools
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from warpcount.report import launch
from warpcount.report.launch import Tally, mean, mean_lanes, own_line, source_text
from warpcount.report.reasons import caveats, reasons
from warpcount.report.terminal import advice, trace, waiting
from warpcount.report.terminal.parts import (
    certainty_cell,
    left_out,
    occupancy_sentence,
    show_driver_calls,
    show_operations,
)
from warpcount.report.terminal.screen import Banner, Cell, Screen, Styled, toned
from warpcount.report.text import Figure, Place, address, number, percent, span
from warpcount.results.launch import WARP_SIZE, LaunchResult, Row, total_of
from warpcount.results.names import demangle
from warpcount.results.words import extent, plural, shorten

SHORT_LISTING = 32
LONGEST_OUTPUT = 100
TOP = 5
LONGEST_NAME = 300
LEGEND = "lanes: active threads, on average; true: those of them whose predicate holds"


def show(screen: Screen, result: LaunchResult, *, everything: bool = False) -> None:
    """Tables are cut to their first rows, and a long listing is left out, unless `everything` is asked for."""
    show_answer(screen, result)
    if not result.instructions:  # a late launch of a long program keeps only its totals
        return
    if result.trace:
        trace.show(screen, result, result.trace, everything=everything)
        return
    show_reasons(screen, result)
    show_breakdowns(screen, result, None if everything else TOP)
    size = sum(not row.padding for row in result.instructions)
    if everything or size <= SHORT_LISTING:
        _listing(screen, result)
    else:
        screen.gap()
        screen.paragraph(f"--all or -o report.html lists its {size:,} instructions, each with its count.", "dim")
    if everything and size > SHORT_LISTING:  # the top has scrolled away by now
        screen.gap()
        _total(screen, result)


def show_answer(screen: Screen, result: LaunchResult) -> None:
    _total(screen, result)
    show_driver_calls(screen, result.driver_calls)
    shared = f", {plural(result.shared, 'byte')} of dynamic shared memory" if result.shared else ""
    cluster = f", cluster {extent(result.cluster)}" if result.cluster else ""
    sizes = f"grid {extent(result.grid)}{cluster}, block {extent(result.block)}"
    screen.line(shorten(result.demangled, LONGEST_NAME))
    screen.paragraph(f"{sizes}{shared}; {result.arch}, compiler {result.compiler}", "dim")
    screen.bullets([doubt.reason for doubt in result.doubts], "warning")
    advice.show_advice(screen, result.advice, result.advice_gap)


def show_reasons(screen: Screen, result: LaunchResult) -> None:
    screen.heading(f"Why {total_of(result):,}")
    screen.bullets(reasons(result))


def show_breakdowns(screen: Screen, result: LaunchResult, top: int | None) -> None:
    if top is None:
        advice.show_further_advice(screen, result.advice)
    waiting.show_waits(screen, result, top)
    _loops(screen, result, top)
    show_rows_summed(screen, result, top)
    if top is None or any(line.spill_stores for line in result.registers_by_line):
        advice.show_registers(screen, result.registers_by_line, lambda line: source_text(result, line), top)
    _occupancy(screen, result)
    if result.output:
        screen.heading("The kernel printed")
        lines, most = result.output.splitlines(), top and LONGEST_OUTPUT
        screen.table([], [*([line] for line in lines[:most]), *left_out(len(lines), most)])
    screen.heading("Notes")
    screen.bullets(caveats(result))


def show_rows_summed(screen: Screen, result: LaunchResult, top: int | None) -> None:
    """The breakdowns that need only rows and metrics, and so hold for several launches added up."""
    _hottest(screen, result, top)
    _lanes(screen, result, top)
    _memory(screen, result, top)
    _never_ran(screen, result, top)
    show_operations(screen, result.metrics)


def _total(screen: Screen, result: LaunchResult) -> None:
    certainty = certainty_cell(result.certainty)
    total = Styled(total_of(result), "strong")
    if estimate := result.estimate:
        sample = f"an estimate from {estimate.sampled_blocks:,} of {estimate.blocks:,} blocks, at 95% confidence"
        screen.line(total, " +/- ", estimate.margin, " warp instructions executed (", certainty, f": {sample})")
    else:
        screen.line(total, " warp instructions executed (", certainty, ")")
    waiting.show_split(screen, result.waiting)


def _listing(screen: Screen, result: LaunchResult) -> None:
    memory = launch.has_memory_counts(result)
    screen.heading("Every instruction")
    screen.table(instruction_headers(memory), _listed(result, memory))
    screen.paragraph(LEGEND, "dim", marker="  ")


def _listed(result: LaunchResult, memory: bool) -> Iterator[Sequence[Cell] | Banner]:
    line, function = None, ""
    for (padding, _), alike in itertools.groupby(
        result.instructions, lambda row: (row.padding, row.padding and row.opcode)
    ):
        if padding:
            first, *others = alike
            repeats = f" x {len(others) + 1}" if others else ""
            yield instruction_cells(replace(first, text=first.text + repeats), memory)
            continue
        for row in alike:
            if row.function != function:
                function = row.function
                yield Banner(f"{shorten(demangle(function) or result.demangled, LONGEST_NAME)}:", "strong")
            if own_line(row) not in (line, None):
                line = own_line(row)
                yield Banner(f"{line}  {shorten(source_text(result, line), 100)}".rstrip())
            yield instruction_cells(row, memory)


def instruction_headers(memory: bool) -> list[str]:
    return ["executed", "lanes", "true", *(["sectors", "wavefronts"] if memory else []), "address", "instruction"]


def instruction_cells(row: Row, memory: bool) -> list[Cell]:
    if not row.inst_executed:
        text = f"{row.text}  (padding)" if row.padding else row.text
        return toned("dim", [0, *[""] * (4 if memory else 2), address(row.address), text])
    costs = [_cost(*launch.global_sectors(row)), _cost(*launch.shared_wavefronts(row))] if memory else []
    if memory and row.memory_l2_theoretical_sectors_global is None:
        costs = [None, None]
    text = f"{row.text}  (polling)" if row.inst_executed_polling == row.inst_executed else row.text
    return [row.inst_executed, *mean_lanes(row), *costs, address(row.address), text]


def _cost(actual: int, ideal: int) -> Cell:
    return Styled(actual, "warning" if actual > ideal else "plain") if actual else ""


def _loops(screen: Screen, result: LaunchResult, top: int | None) -> None:
    loops = [loop for loop in result.loops if loop.entries]
    if not loops:
        return
    shown = sorted(loops, key=lambda loop: -loop.inst_executed)[:top]
    rows: list[Sequence[Cell] | Banner] = [
        [
            loop.inst_executed,
            percent(loop.inst_executed, total_of(result)),
            loop.instructions,
            mean(loop.iterations, loop.entries),
            loop.depth,
            span(loop.first, loop.last),
            f"{loop.source or ''}  {shorten(source_text(result, loop.source), 70)}".strip(),
        ]
        for loop in sorted(shown, key=lambda loop: (loop.first, loop.depth))
    ]
    screen.heading("Loops (each includes those inside it)")
    headers = ["executed", "share", "size", "trips", "depth", "addresses", "source"]
    screen.table(headers, rows + left_out(len(loops), top))


def _hottest(screen: Screen, result: LaunchResult, top: int | None) -> None:
    lines = launch.hottest(result, own_line)
    if any(line for line, _ in lines):
        named = [
            (f"{line}  {shorten(source_text(result, line), 80)}".rstrip() if line else "(no line information)", part)
            for line, part in lines
        ]
        _breakdown(screen, result, "Hottest source lines", "line", named, top)
    _breakdown(screen, result, "Opcodes", "opcode", launch.hottest(result, lambda row: row.opcode), top)


def _breakdown(
    screen: Screen, result: LaunchResult, title: str, noun: str, parts: list[tuple[str, Tally]], top: int | None
) -> None:
    if top is not None and len(parts) > top + 1:
        sizes, counts, threads, addresses = zip(*(part for _, part in parts[top:]), strict=True)
        rest = Tally(sum(sizes), sum(counts), sum(threads), addresses[0])
        parts = [*parts[:top], (f"({len(parts) - top:,} other {noun}s)", rest)]
    screen.heading(title)
    rows = [
        [part.executed, percent(part.executed, total_of(result)), part.lanes, Place(name, part.address)]
        for name, part in parts
    ]
    screen.table(["executed", "share", "lanes", noun], rows)


def _lanes(screen: Screen, result: LaunchResult, top: int | None) -> None:
    whole = launch.tally(result.instructions)
    slots = whole.executed * WARP_SIZE
    true = result.metrics.get("thread_inst_executed_true")
    guarded = "" if true is None else f"; {percent(true, slots)} with a true predicate"
    screen.heading("Lane utilisation")
    screen.paragraph(
        f"{percent(whole.threads, slots)}: {number(whole.lanes)} of {WARP_SIZE} lanes are active on average{guarded}. "
        f"That is {plural(whole.threads, 'thread instruction')}.",
        marker="  ",
    )
    divergent = sorted(
        (row for row in result.instructions if row.divergent_branches), key=lambda row: -row.divergent_branches
    )
    if divergent:
        rows: list[Sequence[Cell] | Banner] = [
            [row.divergent_branches, row.inst_executed, address(row.address), row.text, _place(result, row)]
            for row in divergent[:top]
        ]
        screen.heading("Divergent branches")
        screen.table(
            ["divergent", "executed", "address", "instruction", "source"], rows + left_out(len(divergent), top)
        )


def _place(result: LaunchResult, row: Row) -> str:
    line = own_line(row)
    return f"{line}  {shorten(source_text(result, line), 70)}".rstrip() if line else demangle(row.function)


def _memory(screen: Screen, result: LaunchResult, top: int | None) -> None:
    if not launch.has_memory_counts(result):
        return
    screen.heading("Memory")
    totals: list[list[Cell]] = []
    for name, metric in (
        ("global sectors", "memory_l2_theoretical_sectors_global"),
        ("shared wavefronts", "memory_l1_wavefronts_shared"),
    ):
        totals.append([result.metrics.get(metric), result.metrics.get(f"{metric}_ideal"), name])
    screen.table(["actual", "ideal", "counter"], totals)
    findings = launch.memory_findings(result)
    screen.gap()
    if not findings:
        known = all(row[0] is not None for row in totals)
        which = "access" if known else "access with known addresses"
        screen.paragraph(f"No {which} is uncoalesced or has a bank conflict.", "good", marker="  ")
        return
    rows: list[Sequence[Cell] | Banner] = [
        [
            finding.actual,
            finding.ideal,
            Figure(f"{finding.actual / finding.ideal:.1f}x") if finding.ideal else None,
            Styled(finding.problem, "warning"),
            address(finding.rows[0].address),
            _place(result, finding.rows[0]) or finding.rows[0].text,
        ]
        for finding in findings[:top]
    ]
    screen.table(["actual", "ideal", "cost", "finding", "address", "where"], rows + left_out(len(findings), top))


def _never_ran(screen: Screen, result: LaunchResult, top: int | None) -> None:
    stretches = sorted(launch.never_ran(result), key=len, reverse=True)
    screen.heading("Not reached in the sampled blocks" if result.estimate else "Never ran")
    if not stretches:
        screen.paragraph("Nothing, padding aside.", marker="  ")
        return
    code = sum(not row.padding for row in result.instructions)
    screen.paragraph(f"{sum(map(len, stretches)):,} of {code:,} instructions, padding aside.", marker="  ")
    rows: list[Sequence[Cell] | Banner] = [
        [len(rows), span(rows[0].address, rows[-1].address), _place(result, rows[0]) or rows[0].text]
        for rows in stretches[:top]
    ]
    screen.table(["size", "addresses", "starts at"], rows + left_out(len(stretches), top))


def _occupancy(screen: Screen, result: LaunchResult) -> None:
    screen.heading("Theoretical occupancy")
    unknown = "Not known: the input does not say how many registers the kernel uses. A cubin or its source does."
    screen.paragraph(occupancy_sentence(result.occupancy) if result.occupancy else unknown, marker="  ")
