"""`--vary`: a name and its values."""

import ast
import contextlib
import re
from collections.abc import Iterator, Sequence
from typing import Any

from warpcount.analysis.growth import MOST_POINTS
from warpcount.cli.expressions import whole
from warpcount.cli.sweep import continued
from warpcount.errors import InputError
from warpcount.results.comparison import Setting


def variations(texts: Sequence[str]) -> dict[str, list[Setting]]:
    varied: dict[str, list[Setting]] = {}
    for text in texts:
        where, (name, _, listed) = f"--vary {text}", (part.strip() for part in text.partition("="))
        values = [_value(part.strip()) for part in _split(listed)]
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) or "" in values:
            raise InputError(f"{where}: give a name and its values, such as TILE=8,16,32.")
        if name in varied:
            raise InputError(f"{where}: {name} is varied already. Give all its values in one --vary.")
        if "..." in values:
            at = values.index("...")
            start, end = ([whole(where, str(value), {}) for value in some] for some in (values[:at], values[at + 1 :]))
            values = list(continued(where, start, end))
            if values[-1:] != end:
                raise InputError(f"{where}: that series is too long. Give at most {MOST_POINTS} values.")
        varied[name] = values
    return varied


def constants_in(flags: Sequence[str]) -> dict[str, Any]:
    """Each `-DNAME=VALUE` as a Python value, for a Triton function."""
    constants: dict[str, Any] = {}
    for name, equals, text in (flag[2:].partition("=") for flag in flags if flag.startswith("-D")):
        constants[name] = text if equals else True
        with contextlib.suppress(ValueError, SyntaxError):
            constants[name] = ast.literal_eval(text)
    return constants


def _split(text: str) -> Iterator[str]:
    """At the commas outside brackets, so that `Tile<8,8>` is one value."""
    depth = start = 0
    for match in re.finditer(r"<<|[(<,>)]", text):
        depth += (match[0] in ("(", "<")) - (match[0] in (")", ">") and depth > 0)
        if match[0] == "," and not depth:
            yield text[start : match.start()]
            start = match.end()
    yield text[start:]


def _value(text: str) -> Setting:
    """A real number stays text, since `2.0` and `2` are different macros."""
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    if "." not in text and not re.search(r"\d[eE][-+]?\d", text.partition("0x")[0]):
        with contextlib.suppress(InputError):
            return whole(text, text, {})
    return text
