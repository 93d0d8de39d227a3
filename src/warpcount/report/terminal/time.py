"""A predicted time: the answer, what would shorten it, and who waits for what."""

from collections.abc import Iterator, Sequence

from warpcount.report import prediction
from warpcount.report.launch import own_line, source_text
from warpcount.report.prediction import main_reasons, waited
from warpcount.report.terminal import advice
from warpcount.report.terminal.parts import left_out, occupancy_sentence, trust_cell
from warpcount.report.terminal.screen import Banner, Cell, Screen, Styled, toned
from warpcount.report.text import Figure, Place, address, byte_size, nanoseconds, number, percent
from warpcount.results import timing as names
from warpcount.results.timing import TimedRow, TimeResult, stalls_of
from warpcount.results.words import extent, plural, shorten

TOP = 4
LONGEST_NAME = 300
LONGEST_SOURCE = 70
INSTRUCTION_HEADERS = ["share", "executed", "address", "instruction", "waits for"]
LEGEND = "share: of all the cycles that warps wait. A wait counts where a result is needed, not where it was asked for."


def show(screen: Screen, result: TimeResult, *, everything: bool = False) -> None:
    """Each table is cut to its first rows, and the listing left out, unless `everything` is asked for."""
    top = None if everything else TOP
    show_answer(screen, result)
    show_causes(screen, result, top)
    show_places(screen, result, top)
    show_roofline(screen, result)
    show_figures(screen, result)
    if everything:
        screen.heading("Every instruction")
        screen.table(INSTRUCTION_HEADERS, _listed(result))
        show_metrics(screen, result)
        screen.gap()
        _time(screen, result)  # the top has scrolled away by now


def show_answer(screen: Screen, result: TimeResult) -> None:
    _time(screen, result)
    screen.line(shorten(result.demangled, LONGEST_NAME))
    shared = f", {plural(result.shared, 'byte')} of dynamic shared memory" if result.shared else ""
    screen.paragraph(
        f"{plural(result.metrics[names.CYCLES], 'cycle')}, {result.caches} caches; grid {extent(result.grid)}, "
        f"block {extent(result.block)}{shared}; {result.arch}, compiler {result.compiler}",
        "dim",
    )
    screen.bullets(result.notes, "warning")
    screen.gap()
    screen.paragraph(prediction.limit_sentence(result), "strong")
    advice.show_advice(screen, result.advice)


def _time(screen: Screen, result: TimeResult) -> None:
    time = Styled(nanoseconds(result.metrics[names.DURATION]), "strong")
    screen.line(time, f" predicted on {result.gpu} (", trust_cell(result.expected_error), ")")


def show_causes(screen: Screen, result: TimeResult, top: int | None) -> None:
    if top is None:
        advice.show_further_advice(screen, result.advice)
    advised = {one.kind for one in result.advice or ()}
    if small := [prediction.gain(one) for one in result.what_ifs if one.kind not in advised]:
        screen.heading("What would help a little" if result.advice is not None else "What would help")
        screen.bullets(small)
    screen.heading("Busiest units (share of the time)")
    screen.table(
        ["share", "unit"], [[percent(unit.percent, 100), unit.name] for unit in result.units[:top] if unit.percent]
    )
    stalls = stalls_of(result)
    total = sum(cycles for _, cycles in stalls)
    rows: list[Sequence[Cell] | Banner] = [
        [percent(cycles, total), Figure(f"{cycles:,.2f}"), reason, prediction.STALL_MEANINGS.get(reason, "")]
        for reason, cycles in stalls[:top]
    ]
    screen.heading("Why a warp waits (cycles for each instruction that it issues)")
    screen.table(["share", "cycles", "reason", "meaning"], rows + left_out(len(stalls), top))


def show_places(screen: Screen, result: TimeResult, top: int | None) -> None:
    total = waited(result.instructions)
    lines = [(line, rows) for line, rows in prediction.rows_by_line(result).items() if waited(rows)]
    if any(line for line, _ in lines):
        cells: list[Sequence[Cell] | Banner] = []
        for line, rows in lines[:top]:
            place = Place(str(line or "(no line)"), max(rows, key=lambda row: waited([row])).address)
            text = shorten(source_text(result, line), LONGEST_SOURCE)
            cells.append([percent(waited(rows), total), place, main_reasons(rows), text])
        screen.heading("Lines that wait")
        screen.table(["share", "line", "waits for", "source"], cells + left_out(len(lines), top))
    if top:
        waiting = sorted((row for row in result.instructions if row.stalls), key=lambda row: -waited([row]))
        cells = [instruction_cells(row, total) for row in waiting[:top]]
        screen.heading("Instructions that wait")
        screen.table(INSTRUCTION_HEADERS, cells + left_out(len(waiting), top))
    screen.paragraph(LEGEND, "dim", marker="  ")


def instruction_cells(row: TimedRow, total: int) -> Sequence[Cell]:
    """`total` is the cycles that all instructions wait."""
    if not row.inst_executed:
        return toned("dim", ["", 0, address(row.address), row.text, ""])
    return [percent(waited([row]), total), row.inst_executed, address(row.address), row.text, main_reasons([row])]


def _listed(result: TimeResult) -> Iterator[Sequence[Cell] | Banner]:
    line, total = None, waited(result.instructions)
    for row in result.instructions:
        if own_line(row) not in (line, None):
            line = own_line(row)
            yield Banner(f"{line}  {source_text(result, line)}".rstrip())
        yield instruction_cells(row, total)


def show_roofline(screen: Screen, result: TimeResult) -> None:
    metrics = result.metrics
    read, written = (round(metrics[name]) for name in (names.DRAM_READ, names.DRAM_WRITTEN))
    speed = prediction.rate((read + written) / metrics[names.DURATION] * 1e9, "B")
    screen.heading("Memory and roofline")
    screen.paragraph(
        f"{byte_size(read)} read from DRAM and {byte_size(written)} written: {speed}, "
        f"{metrics[names.throughput_metric('dram')]:.0f}% of its peak. "
        f"L1 hits {metrics[names.L1_HIT_RATE]:.0f}% of sectors, and L2 {metrics[names.L2_HIT_RATE]:.0f}%.",
        marker="  ",
    )
    screen.paragraph(prediction.roofline_sentence(result), marker="  ")


def show_figures(screen: Screen, result: TimeResult) -> None:
    executed, issued = result.metrics[names.EXECUTED], result.metrics[names.ISSUED]
    screen.heading("Instructions and occupancy")
    screen.paragraph(
        f"About {number(executed)} warp instructions executed, and {number(issued)} issued. Each warp of the first "
        "wave issues a few instructions twice, so issued moves with occupancy and executed does not.",
        marker="  ",
    )
    theoretical = f" Theoretical: {occupancy_sentence(result.occupancy)}" if result.occupancy else ""
    screen.paragraph(
        f"Achieved occupancy is {result.metrics[names.ACHIEVED_OCCUPANCY]:.0f}%.{theoretical}", marker="  "
    )


def show_metrics(screen: Screen, result: TimeResult) -> None:
    screen.heading("Every metric (by Nsight Compute's names)")
    screen.table(["predicted", "metric"], [[value, name] for name, value in result.metrics.items()])
