"""The page of a diff, with the old and the new code side by side."""

import itertools
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from warpcount.report import changes
from warpcount.report.html import legends
from warpcount.report.html.blocks import Listing, Page, TableRow, make_row, make_table
from warpcount.report.terminal import diff
from warpcount.report.terminal.screen import Banner, Cell, Styled, Tone
from warpcount.report.text import address
from warpcount.results.diff import DiffLine, DiffResult

_TONES: dict[str, Tone] = {"-": "bad", "+": "good", " ": "plain"}
_NOT_SAVED = "(matches the new line)"


def fill(result: DiffResult, page: Page) -> None:
    diff.show(page, replace(result, listing=()), everything=True)
    if result.listing:
        page.heading("Old and new code")
        page.paragraph(f"{result.kernels[0].demangled}, {changes.listing_scope(result)}", "dim")
        rows = list(_side_by_side(result.listing, result.listing_is_literal))
        listing = Listing(make_table(["address", "old", "address", "new"], rows))
        page.blocks += [listing, legends.legend_for([listing], legends.DIFF)]


def _side_by_side(lines: Sequence[DiffLine], is_literal: bool) -> Iterator[TableRow]:
    for _, run in itertools.groupby(lines, lambda line: line.mark in ("-", "+")):
        hunk = list(run)
        olds = [line for line in hunk if line.mark != "+"]
        news = [line for line in hunk if line.mark != "-"]
        for old, new in itertools.zip_longest(olds, news):
            if old and old.mark == "...":
                yield make_row(Banner("...", "dim"))
                continue
            left = _side(old.old_address, old.mark, _old_text(old, is_literal)) if old else ["", ""]
            right = _side(new.new_address, new.mark, new.text) if new else ["", ""]
            yield make_row([*left, *right])


def _old_text(line: DiffLine, is_literal: bool) -> str:
    """A result of an earlier release has only the new text of lines that match."""
    return line.text if line.mark == "-" or is_literal else line.old_text or _NOT_SAVED


def _side(place: int | None, mark: str, text: str) -> Sequence[Cell]:
    return [Styled("" if place is None else address(place), "dim"), Styled(f"{mark} {text}", _TONES[mark])]
