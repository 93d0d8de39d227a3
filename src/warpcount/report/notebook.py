"""A result in Jupyter: its terminal view as plain HTML, with no script."""

from html import escape

from warpcount.report.html.blocks import Block, Bullets, Heading, Page, Table, TableRow, Text
from warpcount.report.terminal.screen import Tone, show
from warpcount.results.common import Document

MOST_ROWS = 300
TONES: dict[Tone, str] = {
    "plain": "",
    "strong": "font-weight:bold",
    "dim": "opacity:0.6",
    "good": "color:#238636",
    "warning": "color:#b76e00",
    "bad": "color:#d73a49",
    "accent": "color:#2b7bd6",
    "code": "font-family:monospace;opacity:0.6",
}
"""Middle tones, which read on a light or a dark theme."""


def to_fragment(result: Document) -> str:
    page = Page()
    show(page, result)
    # The classes keep MathJax away from the dollar signs in symbols.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(map(_block, page.blocks))}</div>'


def _block(block: Block) -> str:
    match block:
        case Heading(text=text):
            return f"<h4>{escape(text)}</h4>"
        case Text(parts=parts):
            return f"<div>{''.join(_toned('span', text, tone) for text, tone in parts)}</div>"
        case Bullets(texts=texts, tone=tone):
            return f"<ul>{''.join(_toned('li', text, tone) for text in texts)}</ul>"
    assert isinstance(block, Table)
    rows = block.rows[:MOST_ROWS]
    if len(block.rows) > MOST_ROWS:
        rows.append(TableRow([f"and {len(block.rows) - MOST_ROWS:,} more rows"], ["dim"], banner=True))
    headers = [column.header for column in block.columns]
    head = _row(block, TableRow(headers), "th") if any(headers) else ""
    return f"<table><thead>{head}</thead><tbody>{''.join(_row(block, row, 'td') for row in rows)}</tbody></table>"


def _row(table: Table, row: TableRow, tag: str) -> str:
    cells = []
    for index, text in enumerate(row.cells):
        side = "right" if not row.banner and table.columns[index].numeric else "left"
        style = (
            f"text-align:{side};white-space:pre;font-family:monospace;{TONES[row.tones[index]] if row.tones else ''}"
        )
        span = f' colspan="{len(table.columns)}"' if row.banner else ""
        cells.append(f'<{tag}{span} style="{style}">{escape(text)}</{tag}>')
    return f"<tr>{''.join(cells)}</tr>"


def _toned(tag: str, text: str, tone: Tone) -> str:
    return f'<{tag} style="{TONES[tone]}">{escape(text)}</{tag}>'
