"""A total's two parts, the work and the polling, and the waits that poll."""

from collections import defaultdict
from collections.abc import Sequence

from warpcount.report.launch import own_line, source_text
from warpcount.report.terminal.parts import launched_kernel, left_out
from warpcount.report.terminal.screen import Banner, Cell, Screen, Styled
from warpcount.report.text import address
from warpcount.results.launch import LaunchResult, Waiting, waiting_of
from warpcount.results.words import shorten

_LEGEND = "least: if every wait ends at its first try. How much more a GPU polls rests on timing."


def show_split(screen: Screen, waiting: Waiting | None) -> None:
    if waiting:
        how = Styled("may move", "warning") if waiting.doubt else Styled("repeatable", "good")
        screen.line(
            Styled(waiting.work, "strong"),
            *(" of work (", how, ") + ", waiting.polling, " of polling (at least ", waiting.least, ")"),
        )


def show_waits(screen: Screen, result: LaunchResult, most: int | None) -> None:
    if not result.waiting or not result.waiting.waits:
        return
    row_at, waits = {row.address: row for row in result.instructions}, result.waiting.waits
    rows: list[Sequence[Cell] | Banner] = []
    for wait in sorted(waits, key=lambda wait: -wait.polling)[:most]:
        poll = row_at[wait.address]
        line = own_line(poll)
        where = f"{line}  {shorten(source_text(result, line), 70)}".rstrip() if line else poll.text
        rows.append([wait.polling, wait.least, wait.entries, address(wait.address), where])
    rows += left_out(len(waits), most)
    if replays := sum(row.inst_executed_polling for row in result.instructions) - sum(wait.polling for wait in waits):
        rows.append([replays, 0, "", "", "(the other lanes of those warps, where they wait for them)"])
    screen.heading("Waits")
    screen.table(["polling", "least", "entered", "address", "where"], rows)
    screen.paragraph(_LEGEND, "dim", marker="  ")
    if doubt := result.waiting.doubt:
        screen.bullets([f"The work may move too. {doubt.reason}"], "warning")


def show_kernels(screen: Screen, launches: Sequence[LaunchResult], most: int | None) -> None:
    """Those of a program that wait."""
    by_kernel = defaultdict(list)
    for launch in launches:
        by_kernel[launch.demangled].append(launch)
    parts = [(waiting, launched_kernel(some[0])) for some in by_kernel.values() if (waiting := waiting_of(some))]
    parts.sort(key=lambda part: -part[0].polling)
    rows: list[Sequence[Cell] | Banner] = [[one.work, one.polling, one.least, name] for one, name in parts[:most]]
    screen.heading("Kernels that wait")
    screen.table(["work", "polling", "least", "kernel"], rows + left_out(len(parts), most))
    screen.paragraph(_LEGEND, "dim", marker="  ")
    if moving := [f"The work of {name} may move too. {one.doubt.reason}" for one, name in parts[:most] if one.doubt]:
        screen.bullets(moving, "warning")
