"""A page's blocks, style and script as one file that loads nothing."""

import base64
import hashlib
import html
from importlib import resources
from string import Template

import msgspec

from warpcount.report.html.blocks import Page, plain
from warpcount.report.html.pages import fill
from warpcount.report.text import printable
from warpcount.results.common import Document
from warpcount.results.words import shorten

SCRIPTS = ("dom.js", "history.js", "layout.js", "grid.js", "listing.js", "treemap.js", "plot.js", "roof.js", "page.js")


def to_html(result: Document) -> str:
    page = Page()
    fill(result, page)
    subject = getattr(result, "demangled", None) or getattr(result, "program", result.__struct_config__.tag)
    style = _asset("page.css")
    script = "\n".join(map(_asset, SCRIPTS))
    blocks = msgspec.json.encode(page.blocks, enc_hook=plain).decode()
    return Template(_asset("page.html")).substitute(
        title=html.escape(printable(shorten(str(subject), 120))),
        policy=f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}",
        style=style,
        script=script,
        blocks=blocks.replace("<", "\\u003c"),  # no text can then close the element that holds it
    )


def _asset(name: str) -> str:
    return resources.files(__package__).joinpath("assets", name).read_text("utf-8")


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
