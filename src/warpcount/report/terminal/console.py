"""A `Screen` that is a terminal, a pipe or a file."""

import errno
import io
import textwrap
from collections.abc import Iterable, Sequence
from typing import TextIO

from rich.cells import cell_len
from rich.console import Console
from rich.segment import Segment, Segments
from rich.style import Style

from warpcount.report.terminal.screen import Banner, Cell, Screen, Styled, Tone, show, text_of, tone_of
from warpcount.report.text import Figure, printable
from warpcount.results.common import Document

STYLES: dict[Tone, Style | None] = {
    "plain": None,
    "strong": Style(bold=True),
    "dim": Style(dim=True),
    "good": Style(color="green"),
    "warning": Style(color="yellow"),
    "bad": Style(color="red"),
    "accent": Style(color="cyan"),
    "code": Style(dim=True),
}
WIDEST_COLUMN = 100
"""A longer cell pushes its own row to the right, and leaves the other rows alone."""


class _Console(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError(errno.EPIPE, "Broken pipe")


class Terminal(Screen):
    """Colour and wrapping follow the terminal. A pipe or file gets whole, plain lines."""

    def __init__(self, stream: TextIO, is_plain: bool = False) -> None:
        is_terminal = False if is_plain else None
        self._console = _Console(file=stream, force_terminal=is_terminal, force_jupyter=False, soft_wrap=True)
        self._blank = True

    def line(self, *parts: Cell) -> None:
        self._write([*(Segment(text_of(part), _style(part)) for part in parts), Segment.line()])
        self._blank = not parts

    def gap(self) -> None:
        if not self._blank:
            self.line()

    def heading(self, text: str) -> None:
        self.gap()
        self.line(Styled(text, "strong"))

    def paragraph(self, text: str, tone: Tone = "plain", marker: str = "") -> None:
        lines = [printable(text)]
        if self._console.is_terminal:
            lines = textwrap.wrap(lines[0], max(self._console.width - len(marker), 20), break_on_hyphens=False)
        for index, line in enumerate(lines):
            self.line(" " * len(marker) if index else marker, Styled(line, tone))

    def bullets(self, texts: Iterable[str], tone: Tone = "plain") -> None:
        for text in texts:
            self.paragraph(text, tone, marker="  - ")

    def table(self, headers: Sequence[str], rows: Iterable[Sequence[Cell] | Banner]) -> None:
        # Rich's own Table measures and wraps every cell, which takes minutes on a long listing.
        body = [[Styled(header, "dim") for header in headers], *rows] if headers else list(rows)
        widths: dict[int, int] = {}
        numeric: set[int] = set()
        texts = [[] if isinstance(row, Banner) else [text_of(cell) for cell in row] for row in body]
        for row_texts in texts:
            for column, text in enumerate(row_texts):
                widths[column] = max(widths.get(column, 0), min(_width(text), WIDEST_COLUMN))
                if isinstance(text, Figure):
                    numeric.add(column)
        for start in range(0, len(body), 1000):
            segments = []
            for row, row_texts in zip(body[start : start + 1000], texts[start : start + 1000], strict=True):
                if isinstance(row, Banner):
                    segments.append(Segment("  " + printable(row.text), STYLES[row.tone]))
                else:
                    padded = _pad(row_texts, widths, numeric)
                    if self._console.color_system:
                        segments += map(Segment, padded, map(_style, row))
                    else:
                        segments.append(Segment("".join(padded)))
                segments.append(Segment.line())
            self._write(segments)
            self._blank = False

    def _write(self, segments: list[Segment]) -> None:
        self._console.print(Segments(segments), end="")


def to_text(result: Document) -> str:
    text = io.StringIO()
    show(Terminal(text, is_plain=True), result)
    return text.getvalue().rstrip("\n")


def _pad(texts: list[str], widths: dict[int, int], numeric: set[int]) -> list[str]:
    padded = []
    for column, text in enumerate(texts):
        space = " " * (widths[column] - _width(text))
        padded.append(f"  {space}{text}" if column in numeric else f"  {text}{space}")
    while padded and padded[-1].isspace():
        padded.pop()
    return [*padded[:-1], padded[-1].rstrip()] if padded else []


def _width(text: str) -> int:
    return len(text) if text.isascii() else cell_len(text)


def _style(cell: Cell) -> Style | None:
    return STYLES[tone_of(cell)]
