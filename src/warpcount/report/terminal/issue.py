"""The issue model: the answer, the loops, the launch, occupancy, and the listing with its control bits."""

from collections.abc import Iterator, Sequence

from warpcount.report.terminal import advice
from warpcount.report.terminal.parts import certainty_cell, heaviest_stretch, left_out, occupancy_sentence, trust_cell
from warpcount.report.terminal.screen import Banner, Cell, Screen, Styled
from warpcount.report.text import KernelName, Place, address, kernel_key, nanoseconds, percent, span
from warpcount.results.issue import Control, IssueCounts, IssueResult, IssueRow, KernelIssue, LaunchIssue
from warpcount.results.timing import CYCLES, DURATION
from warpcount.results.words import extent, listed, plural

LONGEST_LISTING = 400
STRETCH = 100
MOST_LISTED = 3
"""With more kernels than this, each gets one row."""
MOST_LOOPS = 20

_PAIR_MARKS = {"first": "{", "second": "}", None: ""}
_COUNT_HEADERS = ["instructions", "inst_issued1", "inst_issued2", "conflicts", "stalls"]


def show(screen: Screen, result: IssueResult, *, everything: bool = False) -> None:
    kernels = result.kernels
    show_answer(screen, result)
    if len(kernels) > MOST_LISTED and not everything:
        show_overview(screen, kernels)
        screen.paragraph("--kernel NAME or --all shows the listings.", "dim")
        return
    for kernel in kernels:
        if len(kernels) > 1:
            _kernel_answer(screen, kernel)
        _details(screen, kernel, everything)
    if everything:
        advice.show_further_advice(screen, result.advice, names_kernels=len(kernels) > 1)


def show_answer(screen: Screen, result: IssueResult) -> None:
    kernels = result.kernels
    if len(kernels) == 1:
        _kernel_answer(screen, kernels[0])
    else:
        total = plural(sum(kernel.one_pass.instructions for kernel in kernels), "instruction")
        screen.line(Styled(total, "strong"), f" in {plural(len(kernels), 'kernel')}")
    found = result.advice if kernels and kernels[0].launch else result.advice or None
    advice.show_advice(screen, found, result.advice_gap, names_kernels=len(kernels) > 1)


def _kernel_answer(screen: Screen, kernel: KernelIssue) -> None:
    screen.heading(kernel.demangled)
    screen.paragraph(f"{kernel.arch}, compiler {kernel.compiler}", "dim")
    screen.paragraph(_answer(kernel.one_pass))


def _details(screen: Screen, kernel: KernelIssue, everything: bool) -> None:
    _passes(screen, kernel, everything)
    if kernel.launch:
        _launch(screen, kernel.launch)
    _occupancy(screen, kernel)
    if kernel.notes:
        screen.heading("Notes")
        screen.bullets(kernel.notes)
    _listing(screen, kernel, everything)


def show_overview(screen: Screen, kernels: Sequence[KernelIssue]) -> None:
    rows = [
        [
            *_count_cells(one.one_pass),
            percent(one.occupancy.percent if one.occupancy else None, 100),
            one.arch,
            KernelName(one.demangled, kernel_key(place)),
        ]
        for place, one in enumerate(kernels)
    ]
    screen.gap()
    screen.table([*_COUNT_HEADERS, "occupancy", "arch", "kernel"], rows)
    screen.gap()
    sizes = listed([f"{size:,}" for size in sorted({kernel.occupancy_threads or 0 for kernel in kernels})])
    screen.paragraph(
        f"The counts are for one pass of the code, and occupancy for blocks of {sizes} threads.",
        "dim",
    )


def _answer(counts: IssueCounts) -> str:
    if counts.inst_issued2 is not None:
        pairs = plural(counts.inst_issued2, "dual-issue pair")
    elif counts.most_pairs is not None:
        pairs = f"at most {plural(counts.most_pairs, 'dual-issue pair')}"
    else:
        pairs = "pairs unknown"
    conflicts = "" if counts.conflicts is None else f", {counts.conflicts:,} with a register-bank conflict"
    return f"{plural(counts.instructions, 'instruction')}, {pairs}{conflicts}"


def _listing(screen: Screen, kernel: KernelIssue, everything: bool) -> None:
    body = [row for row in kernel.instructions if not row.padding]
    rows = body
    if len(body) > LONGEST_LISTING and not everything:
        weights = (row.inst_executed or len(row.conflicts) + bool(row.pair) for row in body)
        rows = body[heaviest_stretch(weights, STRETCH)]
    columns: dict[str, Sequence[Cell]] = {
        "executed": [row.inst_executed for row in rows] if kernel.launch else [],
        **_control_columns([row.control for row in rows]),
        "reads": [_reads(row) for row in rows] if kernel.one_pass.conflicts is not None else [],
        "pipe": [row.pipe for row in rows],
        "address": [address(row.address) for row in rows],
        "pair": [_PAIR_MARKS[row.pair] for row in rows],
        "instruction": [row.text for row in rows],
        "": [Styled("; ".join(_remarks(row)), "warning" if row.conflicts else "dim") for row in rows],
    }
    shown = {name: cells for name, cells in columns.items() if any(cell != "" for cell in cells)}
    screen.heading("Every instruction" if len(rows) == len(body) else "Part of the code")
    screen.table(list(shown), zip(*shown.values(), strict=True))
    if len(rows) < len(body):
        what = "hottest stretch" if kernel.launch else "stretch with the most conflicts and pairs"
        screen.paragraph(f"This is the {what}. --all shows all {len(body):,} instructions.", "dim", marker="  ")


def _control_columns(controls: Sequence[Control | None]) -> dict[str, list[Cell]]:
    def barrier(index: int | None) -> str:
        return "" if index is None else f"B{index}"

    return {
        "stall": [one.stall if one else "" for one in controls],
        "yield": ["Y" if one and one.yields else "" for one in controls],
        "waits": [" ".join(map(barrier, one.waits)) if one else "" for one in controls],
        "write": [barrier(one.write_barrier) if one else "" for one in controls],
        "read": [barrier(one.read_barrier) if one else "" for one in controls],
        "reuse": ["".join("ABCD"[slot] for slot in one.reuse) if one else "" for one in controls],
    }


def _reads(row: IssueRow) -> Cell:
    return Styled(row.read_cycles, "warning" if row.conflicts else "plain")


def _remarks(row: IssueRow) -> Iterator[str]:
    for conflict in row.conflicts:
        yield f"{listed(conflict.registers)} share bank {conflict.bank}"
    if row.reused:
        yield f"{listed(row.reused)} from the reuse cache"
    if row.unpaired_because:
        yield f"no pair: {row.unpaired_because}"


def _count_cells(counts: IssueCounts) -> list[Cell]:
    singles: Cell = counts.inst_issued1
    pairs: Cell = counts.inst_issued2
    if counts.most_pairs is not None:
        singles, pairs = f">= {counts.instructions - 2 * counts.most_pairs:,}", f"<= {counts.most_pairs:,}"
    return [counts.instructions, singles, pairs, counts.conflicts, counts.stall_cycles]


def _passes(screen: Screen, kernel: KernelIssue, everything: bool) -> None:
    loops = kernel.loops if everything else kernel.loops[:MOST_LOOPS]
    rows: list[Sequence[Cell] | Banner] = [[*_count_cells(kernel.one_pass), "the whole code"]]
    for loop in loops:
        place = f"{'  ' * min(loop.depth, 8)}loop {span(loop.first, loop.last)}  {loop.source or ''}"
        rows.append([*_count_cells(loop.counts), Place(place, loop.first)])
    rows += left_out(len(kernel.loops), len(loops))
    screen.heading("One warp, one pass (issued = inst_issued1 + 2 x inst_issued2, replays aside)")
    screen.table([*_COUNT_HEADERS, ""], rows)


def _launch(screen: Screen, launch: LaunchIssue) -> None:
    screen.heading(f"The launch: grid {extent(launch.grid)}, block {extent(launch.block)}")
    certainty = certainty_cell(launch.certainty)
    screen.table([*_COUNT_HEADERS, ""], [[*_count_cells(launch.counts), certainty]])
    screen.gap()
    total = launch.counts.instructions
    screen.table(["executed", "share", "pipe"], [[n, percent(n, total), pipe] for pipe, n in launch.pipes.items()])
    screen.heading(f"At least {plural(launch.cycle_bound, 'cycle')}, bound by {launch.bound_by}")
    screen.table(["cycles", "resource"], [[bound.cycles, bound.resource] for bound in launch.bounds])
    screen.paragraph(
        f"This is a lower bound for {plural(launch.sms_used, 'SM')} of the {launch.gpu}, not a prediction: "
        "it leaves out waits for memory.",
        "dim",
        marker="  ",
    )
    screen.gap()
    if predicted := launch.prediction:
        time = Styled(nanoseconds(predicted.metrics[DURATION]), "strong")
        screen.line(time, f" predicted on {predicted.gpu} (", trust_cell(predicted.expected_error), ")")
        cycles = plural(predicted.metrics[CYCLES], "cycle")
        screen.paragraph(f"{cycles}; limited by: {predicted.limiter}. `warpcount time` explains it.", marker="  ")
    elif launch.unpredicted_because:
        screen.paragraph(f"No time is predicted. {launch.unpredicted_because}", "dim")


def _occupancy(screen: Screen, kernel: KernelIssue) -> None:
    if fit := kernel.occupancy:
        screen.heading(f"Theoretical occupancy, for blocks of {plural(kernel.occupancy_threads or 0, 'thread')}")
        screen.paragraph(occupancy_sentence(fit), marker="  ")
