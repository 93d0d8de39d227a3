"""Markdown for a pull request: a diff's summary, short enough for a comment, or any other result's report."""

import re
from collections.abc import Iterable, Iterator, Sequence

from warpcount.report import changes
from warpcount.report.terminal.screen import Banner, Cell, Screen, Tone, show, text_of, tone_of
from warpcount.report.text import Figure, printable
from warpcount.results.common import Document
from warpcount.results.diff import DiffResult, KernelChange, TestChange
from warpcount.results.words import listed, shorten

ROWS = 30
LISTING_LINES = 150
NAME_WIDTH = 160


def to_markdown(result: Document) -> str:
    if isinstance(result, DiffResult):
        return diff_markdown(result)
    screen = _Markdown()
    show(screen, result)
    return "\n\n".join(screen.blocks) + "\n"


class _Markdown(Screen):
    def __init__(self) -> None:
        self.blocks: list[str] = []

    def line(self, *parts: Cell) -> None:
        texts = ((_text(text_of(part)), tone_of(part) == "strong") for part in parts)
        if line := "".join(f"**{text}**" if is_strong else text for text, is_strong in texts).strip():
            self.blocks.append(line)

    def gap(self) -> None:
        """Blocks are apart anyway."""

    def heading(self, text: str) -> None:
        self.blocks.append(f"### {_text(text)}")

    def paragraph(self, text: str, tone: Tone = "plain", marker: str = "") -> None:
        """Messages set names and commands in backticks."""
        pieces = ["", text] if tone == "code" else re.split(r"`([^`]+)`", text.strip())
        self.blocks.append("".join((_code if place % 2 else _text)(piece) for place, piece in enumerate(pieces)))

    def bullets(self, texts: Iterable[str], tone: Tone = "plain") -> None:
        self.blocks.append("\n".join(f"- {_text(text)}" for text in texts))

    def table(self, headers: Sequence[str], rows: Iterable[Sequence[Cell] | Banner]) -> None:
        body = [[printable(row.text)] if isinstance(row, Banner) else list(map(text_of, row)) for row in rows]
        width = max(map(len, [headers, *body]))
        numeric = {column for row in body for column, text in enumerate(row) if isinstance(text, Figure)}
        alignments = ["---:" if column in numeric else "---" for column in range(width)]
        head, *cells = ([*map(_cell, row), *[""] * (width - len(row))] for row in [headers, *body])
        self.blocks.append("\n".join(f"| {' | '.join(row)} |" for row in [head, alignments, *cells]))


def _cell(text: str) -> str:
    """It keeps its indent."""
    return "&nbsp;" * (len(text) - len(text.lstrip(" "))) + _text(text.lstrip(" "))


def diff_markdown(result: DiffResult) -> str:
    return "\n\n".join(_blocks(result)) + "\n"


def _blocks(result: DiffResult) -> Iterator[str]:
    yield f"### {changes.headline(result).replace('->', '→')}"
    if result.measure != "time" and (times := changes.time_change(result)):
        yield f"**{times.replace('->', '→')}**"
    yield f"{_code(result.old)} → {_code(result.new)}. {changes.tally(result)}.{changes.polling(result)}"
    if result.violations:
        yield "**Over budget**"
        yield _bullets(result.violations)
    elif result.budgets:
        yield f"**Within budget:** {listed(result.budgets)}."

    changed = [change for change in result.kernels if change.status != "unchanged"]
    yield from _table(changes.notable_tests(result))
    yield from _table(changed)
    headers, rows = changes.why_time_changed(result)
    if rows:
        screen = _Markdown()
        screen.table(headers, rows)
        yield from screen.blocks
    if result.listing:
        lines = [f"{line.mark} {printable(shorten(line.text, NAME_WIDTH))}".rstrip() for line in result.listing]
        shown = "\n".join(lines[:LISTING_LINES] + ["..."] * (len(lines) > LISTING_LINES))
        yield f"<details><summary>SASS, {changes.listing_scope(result)}</summary>"
        yield "```diff\n" + shown.replace("`", "") + "\n```"
        yield "</details>"
    if result.warnings:
        yield "**Warnings**"
        yield _bullets(result.warnings)


def _table(changed: Sequence[KernelChange | TestChange]) -> Iterator[str]:
    if changed:
        headers, rows = changes.table(changed[:ROWS])
        alignments = ["---:" if isinstance(cell, Figure) else "---" for cell in rows[0]]
        cells = [[*(_text(cell.replace("->", "→")) for cell in row[:-1]), _name(row[-1])] for row in rows]
        yield "\n".join(f"| {' | '.join(row)} |" for row in [headers, alignments, *cells])
    if len(changed) > ROWS:
        yield f"And {len(changed) - ROWS:,} smaller changes."


def _bullets(sentences: Sequence[str]) -> str:
    shown = [f"- {_text(_middle_cut(sentence))}" for sentence in sentences[:ROWS]]
    return "\n".join(shown + [f"- And {len(sentences) - ROWS:,} more."] * (len(sentences) > ROWS))


def _middle_cut(sentence: str) -> str:
    """A sentence starts with a kernel's name, which can be very long, and ends with the figures."""
    return sentence if len(sentence) <= 2 * NAME_WIDTH else f"{sentence[:NAME_WIDTH]}...{sentence[-NAME_WIDTH:]}"


def _text(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>|&~@#!$]|(?<![a-zA-Z0-9])_|_(?![a-zA-Z0-9])", r"\\\g<0>", printable(text))


def _name(name: str) -> str:
    return _code(shorten(name, NAME_WIDTH)).replace("|", "\\|")


def _code(text: str) -> str:
    return "`" + printable(text).replace("`", "'") + "`"
