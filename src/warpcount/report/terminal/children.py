"""The launches that kernels made, as rows under their parent's."""

from collections.abc import Sequence

from warpcount.report.terminal.parts import certainty_cell, launched_kernel, left_out
from warpcount.report.terminal.screen import Banner, Cell
from warpcount.report.terminal.shares import Columns
from warpcount.results.launch import LaunchResult, own_part
from warpcount.results.words import extent

_DEEPEST_INDENT = 8


def rows(launch: LaunchResult, columns: Columns, blanks: int, most: int) -> list[Sequence[Cell] | Banner]:
    """They add up to the parent's row. So many `blanks` come before a kernel's name."""

    def cells(result: LaunchResult, depth: int, words: str) -> list[Cell]:
        values = (result.metrics.get(metric) for metric, _ in columns)
        shape = (extent(result.grid), extent(result.block))
        indented = launched_kernel(result, ". " * min(depth, _DEEPEST_INDENT) + words)
        return ["", *values, certainty_cell(result.certainty), *shape, *[""] * blanks, indented]

    if not launch.children:
        return []
    found: list[Sequence[Cell] | Banner] = [cells(own_part(launch), 1, "itself")]
    depths: list[int] = []
    for child in launch.children[:most]:
        depths.append(1 if child.parent is None else depths[child.parent] + 1)
        found.append(cells(child.result, depths[-1], f"{{}}, {child.stream} stream"))
    return [*found, *left_out(len(launch.children), most)]
