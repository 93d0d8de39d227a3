"""A whole program: the total, and whose share of it each kernel, process, range and line has."""

from collections.abc import Sequence

from warpcount.report.terminal import advice, children, shares, waiting
from warpcount.report.terminal.parts import (
    certainty_cell,
    launched_kernel,
    left_out,
    show_driver_calls,
    show_operations,
    trust_cell,
)
from warpcount.report.terminal.screen import Banner, Cell, Screen, Styled
from warpcount.report.text import nanoseconds
from warpcount.results.launch import TOTAL, LaunchResult
from warpcount.results.program import ProgramResult
from warpcount.results.short_names import short_name
from warpcount.results.timing import DURATION
from warpcount.results.words import extent, listed, plural, shorten

FEW_LAUNCHES = 30
"""More than these are only grouped."""
MOST_LAUNCHES = 5000
"""Even when everything is asked for. JSON and CSV have them all."""
FIRST_ROWS = 20
FIRST_DOUBTS = 8
LONGEST_COMMAND = 300
FIRST_CHILDREN = 8
MEMORY_COLUMNS = {
    "memory_l2_theoretical_sectors_global": "sectors",
    "memory_l2_theoretical_sectors_global_ideal": "ideal",
    "memory_l1_wavefronts_shared": "wavefronts",
    "memory_l1_wavefronts_shared_ideal": "ideal",
}


def show(screen: Screen, result: ProgramResult, *, everything: bool = False, metrics: shares.Columns = ()) -> None:
    """`metrics` gives columns as pairs of a metric and its heading."""
    columns = list(metrics) or [
        (TOTAL, "executed"),
        *[(DURATION, "predicted ns")] * (DURATION in result.metrics),
        *(pair for pair in MEMORY_COLUMNS.items() if pair[0] in result.metrics),
    ]
    most, are_few = None if everything else FIRST_ROWS, len(result.launches) <= FEW_LAUNCHES
    _answer(screen, result)
    advice.show_advice(screen, result.advice or None, result.advice_gap, names_kernels=True)
    if result.launches and are_few:
        _launches(screen, result, columns, everything)
    shares.show(screen, result, columns, most)
    if everything and not are_few:
        _launches(screen, result, columns, everything)
    elif not are_few:
        screen.gap()
        screen.paragraph("--all or -o launches.csv lists each launch.", "dim")
    if everything:
        advice.show_further_advice(screen, result.advice, names_kernels=True)
    if result.waiting:
        waiting.show_kernels(screen, result.launches, most)
    show_operations(screen, result.metrics)
    _doubts(screen, result, None if everything else FIRST_DOUBTS)
    if notes := [*result.notes, *_missing_figures(result)]:
        screen.heading("Notes")
        screen.bullets(notes)
    for fault in result.faults:
        screen.heading(f"Launch {fault.launch} faulted with {fault.error}: {short_name(fault.demangled)}")
        for line in fault.message.splitlines():
            screen.line("  ", Styled(line, "bad"))
    if result.stopped:
        screen.gap()
        for line in result.stopped.splitlines():
            screen.paragraph(line, "bad")


def _doubts(screen: Screen, result: ProgramResult, most: int | None) -> None:
    reasons = [f"{short_name(one.demangled)}: {one.doubts[0].reason}" for one in result.kernels if one.doubts]
    if reasons:
        screen.heading("Why not exact")
        screen.bullets([*reasons[:most], *(rest.text for rest in left_out(len(reasons), most))], "warning")


def _missing_figures(result: ProgramResult) -> list[str]:
    """The notes of each kernel's first launch with a figure that has no value."""
    if None not in result.metrics.values():
        return []
    firsts = {launch.kernel: launch for launch in reversed(result.launches) if None in launch.metrics.values()}
    return [f"{short_name(launch.demangled)}: {note}" for launch in firsts.values() for note in launch.notes]


def _answer(screen: Screen, result: ProgramResult) -> None:
    launches = plural(result.launched, "launch", "launches")
    if not result.launches:
        screen.line(Styled(f"None of {launches} was chosen" if result.launched else "No launch finished", "strong"))
    else:
        chosen = f"{len(result.launches):,} of " if len(result.launches) < result.launched else ""
        if count := sum(len(launch.children) for launch in result.launches):
            launches += f" and {plural(count, 'child launch', 'child launches')}"
        total = Styled(result.metrics[TOTAL], "strong")
        screen.line(
            total, f" warp instructions executed in {chosen}{launches} (", certainty_cell(result.certainty), ")"
        )
    if duration := result.metrics.get(DURATION):
        trust = trust_cell(result.expected_error)
        screen.line(Styled(nanoseconds(duration), "strong"), " predicted for these launches (", trust, ")")
    show_driver_calls(screen, result.driver_calls)
    waiting.show_split(screen, result.waiting)
    if result.library_calls:
        calls = plural(sum(call.calls for call in result.library_calls), "call")
        libraries = listed(dict.fromkeys(call.library for call in result.library_calls))
        screen.paragraph(f"Not in the total: {calls} of {libraries}, whose kernels cannot be counted.", "warning")
    compilers = "".join(f", compiler {name}" for name in sorted({launch.compiler for launch in result.launches}))
    command = shorten(" ".join((result.program, *result.arguments)), LONGEST_COMMAND)
    screen.paragraph(f"{command}; {result.gpu}, {result.arch}{compilers}; exit status {result.exit_status}", "dim")


def _launches(screen: Screen, result: ProgramResult, columns: shares.Columns, everything: bool) -> None:
    names_processes = len(set(result.launch_processes)) > 1

    def cells(index: int, launch: LaunchResult) -> list[Cell]:
        values = (launch.metrics.get(metric) for metric, _ in columns)
        shape = (extent(launch.grid), extent(launch.block))
        process = [str(result.processes[result.launch_processes[index]].pid)] if names_processes else []
        label = certainty_cell(launch.certainty)
        return [result.launch_numbers[index], *values, label, *shape, *process, launched_kernel(launch)]

    rows: list[Sequence[Cell] | Banner] = []
    for index, launch in enumerate(result.launches[:MOST_LAUNCHES]):
        rows.append(cells(index, launch))
        rows += children.rows(launch, columns, int(names_processes), MOST_LAUNCHES if everything else FIRST_CHILDREN)
    rows += left_out(len(result.launches), MOST_LAUNCHES, "-o launches.csv")
    headings = [*(heading for _, heading in columns), "certainty", "grid", "block", *["process"] * names_processes]
    screen.heading("Launches")
    screen.table(["launch", *headings, "kernel"], rows)
