"""Read PTX of every ISA version, statement by statement."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from warpcount.code import arch as archs
from warpcount.code.damage import Damaged
from warpcount.code.images import Image, check_size
from warpcount.code.names import unescape_path
from warpcount.code.opcodes import class_of
from warpcount.code.ptx_tables import abridged
from warpcount.code.unread import Unread
from warpcount.patterns import regex
from warpcount.results.common import SourceLine

FRAGMENT = "fragment"
RECENT_FUNCTIONS = 64
"""What is known of so many is kept: a fatbin often has the same PTX for several architectures."""

Chain = tuple[SourceLine, ...]

_NAME = r"[A-Za-z_$%][\w$]*+"
_COMMENT = regex(r"/(?:/[^\n]*+|\*(?:[^*]++|\*(?!/))*+(?:\*/|\Z))")
_TARGET = regex(
    r"^[ \t]*+(?:\.version\s++[\d.]++\s++)?\.target\s++(?:\w++\s*+,\s*+)*?(?:sm|compute)_(\d{2,3}[af]?)\b", re.MULTILINE
)
_VERSION = regex(r"^[ \t]*+\.version\s", re.MULTILINE)
_FILE = regex(r'\.file\s++(\d{1,9})\s++"([^"\n]*+)"(?:\s*+,\s*+\d++)*+')
_OPENING = regex(r"\.(entry|func)\b")
_SIGNATURE = regex(rf"\s*+(?:\.attribute\s*+\((?:[^()]++|\([^()]*+\))*+\)\s*+)?(?:\([^()]*+\)\s*+)?({_NAME})")
_BODY_OR_END = regex(r'\.pragma\s++"[^"]*+"\s*+;|([{;])')
_LOCATION = regex(r"(\d{1,9})\s+(\d{1,9})\s+(\d{1,9})")
_STATEMENT = regex(
    rf"""[\x00-\x20{{}};]*+(?:{_NAME}\s*+:(?!:)[\s{{}};]*+)*+  # braces and labels
    (?: (?:@\s*+!?\s*+{_NAME}\s++)?
        ([a-z][a-z0-9_]*+(?=[.\s;]) | [^.\#](?s:.*+))[^;]*+;?  # an opcode, or else all the unreadable rest
      | (?:\.loc\s|\.file\s|\#)[^\n]*+  # these end with their line
      | \.[^;]*+;?  # a declaration
      | \Z )""",
    re.VERBOSE | re.ASCII,
)
_PASTED = regex(r"(?:[%\]}]|\.[a-z]|\b(?:ret|exit|trap|bra)\b)[^;]{0,999}+;")
_WRAPPED = regex(
    r"^[ \t]*+(?:@!?%\w++\s++)?(?:[a-z]\w*+(?:\.[\w:]++)++|call\b)(?:[^;\n]*[,(])?[ \t]*+\n[^;]{0,999}+;", re.MULTILINE
)
"""A statement on several lines."""
_MENTION = regex(r"(?<![\w.])[a-z]\w*+(?:\.[\w:]++)++[ \t]++[\[{]?%\w[^;\n]{0,200}+;?")
_ARRAY = regex(r"\.(shared|local)\s++(?:\.align\s++\d++\s++)?\.[a-z](8|16|32|64)\s++[\w$%]++((?:\[\d{1,12}\]){0,8})")
_LOC = regex(r"\.loc\s++\d")
_PROMISE = regex(r"//\s*+\.globl\s*+\S*+\s*+\Z")
"""nvcc writes this comment above each function."""
_LAST_LINE = regex(r"[ \t]*+(?:\}|\.[a-z]++\s|[\w@.].*;\s*+\}|\d.*\};).*\n?")
"""A module ends with a brace or a directive."""
_DEEPEST_CHAIN = 63
_COMPILER = regex(r"Cuda compilation tools, release [\d.]{1,9}, V([\d.]{1,20})|// (nvopencc [\d.]{1,9})")


@dataclass
class PtxFunction:
    name: str
    is_kernel: bool
    opcodes: Counter[str]
    body: str
    files: dict[int, str]
    is_fragment: bool = False
    header: str = ""
    """Its parameters and directives."""

    def memory(self, space: str) -> int:
        """The bytes of `shared` or `local` memory that the function itself declares."""
        return _declared(self.body, space)

    def statements(self) -> Iterator[tuple[str, Chain]]:
        """Each instruction's opcode and source."""
        chain: Chain = ()
        chains: dict[tuple[str, ...], Chain] = {}  # `inlined_at` names only the next call, whose chain came before
        for token in _STATEMENT.finditer(self.body):
            if token[1]:
                yield token[1], chain
            elif places := _LOCATION.findall(token[0].partition(".loc")[2]):
                callers = (chains.get(places[1]) or self._chain(places[1])) if len(places) > 1 else ()
                chain = chains[places[0]] = self._chain(places[0]) + callers[-_DEEPEST_CHAIN:]

    def _chain(self, place: tuple[str, ...]) -> Chain:
        file, line = int(place[0]), int(place[1])
        return (SourceLine(self.files.get(file, f"file {file}"), line),) if line else ()


@lru_cache(maxsize=2 * RECENT_FUNCTIONS)
def _declared(body: str, space: str) -> int:
    arrays = _ARRAY.findall(body) if f".{space}" in body else []
    extents = ([int(bits) // 8, *map(int, re.findall(r"\d+", sizes))] for kind, bits, sizes in arrays if kind == space)
    return sum(map(math.prod, extents))


def text_of(image: Image) -> str:
    if image.arch:  # inside a fatbin, and so as a compiler wrote it
        return image.read().rstrip(b"\0").decode(errors="replace")
    check_size(len(image.stored), image.origin)
    text = "".join(image.lines()).rstrip("\0")
    version = _VERSION.search(text)
    if version is None:
        return text
    # What stands above the version can only be comments, or the words around a paste.
    comments = [line for line in text[: version.start()].splitlines(keepends=True) if line.lstrip().startswith("//")]
    return "".join(comments) + text[version.start() :]


def modules_in(text: str) -> list[str]:
    """Each module of a text as ptxas takes it, without the words that follow it in a log or a mail."""
    starts = [0, *(version.start() for version in _VERSION.finditer(text)), len(text)]
    if len(starts) < 3:
        return [text]
    del starts[1]
    modules = [text[start:end] for start, end in pairwise(starts)]
    return [module[: _end_of_code(module)] for module in modules]


def _end_of_code(module: str) -> int:
    end = len(module)
    while end and not _LAST_LINE.fullmatch(module, start := module.rfind("\n", 0, end - 1) + 1, end):
        end = start
    return end


def target_of(text: str) -> str:
    found = _TARGET.search(text)
    return f"sm_{found[1]}" if found else archs.UNKNOWN


def compiler_of(text: str) -> str:
    found = _COMPILER.search(text, 0, 4096)
    return "unknown" if found is None else found[2] or f"nvcc {found[1]}"


def kernel_names(text: str, origin: str) -> list[str]:
    return [function.name for function in read_ptx(abridged(text).text, origin) if function.is_kernel]


def read_ptx(whole: str, origin: str, unread: Unread | None = None) -> Iterator[PtxFunction]:
    """`unread` is told of statements that belong to no function."""
    unread = unread or Unread()
    files = {int(number): unescape_path(name) for number, name in _FILE.findall(whole)} if '"' in whole else {}
    text = _FILE.sub(" ", whole) if files else whole  # a path may look like a comment or a function
    text = _COMMENT.sub(" ", text) if "/" in text else text
    at, found_any = 0, False
    while opening := _OPENING.search(text, at):
        signature = _SIGNATURE.match(text, opening.end())
        mark = next((mark for mark in _BODY_OR_END.finditer(text, opening.end()) if mark[1]), None)
        if signature is None or mark is None:
            raise Damaged(origin, "it is cut short inside a PTX function's header")
        _report_statements(text[at : opening.start()], unread)
        at = mark.end()
        if mark[1] == "{":
            end = _closing_brace(text, at)
            body = text[at:end]
            opcodes = None if end is None else _opcodes(body)
            if end is None or opcodes is None:
                problem = "opens and never closes" if end is None else "holds something that is no statement"
                raise Damaged(origin, f"the PTX function {signature[1][:80]} {problem}")
            header = text[signature.end() : mark.start()]
            yield PtxFunction(signature[1], opening[1] == "entry", opcodes, body, files, header=header)
            at, found_any = end, True
    if not found_any and not _VERSION.search(text):
        yield from _fragment(text, unread)
        return
    _report_statements(text[at:], unread)
    if _ends_early(text[at + 1 :]) or _PROMISE.search(whole[-4096:]):
        raise Damaged(origin, "it is cut short after its last whole PTX function")
    if not files and compiler_of(whole) != "unknown" and _LOC.search(text):
        raise Damaged(origin, "it is cut short before the `.file` lines that its `.loc` lines need")


def _report_statements(text: str, unread: Unread) -> None:
    for statement in _MENTION.findall(text) if "%" in text else ():
        unread.add(statement)


def _ends_early(tail: str) -> bool:
    """Whether what follows the last function stops inside a declaration."""
    last = tail.rstrip().rpartition("\n")[2].lstrip()
    is_unfinished = re.match(r"\.(?!\.|version|target|address_size)", last) and not last.endswith((";", "}"))
    return bool(is_unfinished) or (tail.count("{") > tail.count("}") and "." in tail.rpartition("{")[0])


def _closing_brace(text: str, at: int) -> int | None:
    depth = 1
    while depth:
        closing = text.find("}", at)
        if closing < 0:
            return None
        opening = text.find("{", at, closing)  # much faster than counting
        depth += (text.count("{", opening, closing) if opening >= 0 else 0) - 1
        at = closing + 1
    return at - 1


@lru_cache(maxsize=RECENT_FUNCTIONS)
def _opcodes(body: str) -> Counter[str] | None:
    """None if the body is not made of statements."""
    opcodes = Counter(_STATEMENT.findall(body))
    del opcodes[""]
    if any(class_of(opcode) == "other" for opcode in opcodes) and any(
        map(_swallows_another, _STATEMENT.finditer(body))
    ):
        return None
    is_closed = not any(_STATEMENT.findall(body, body.rfind(";") + 1))
    return opcodes if is_closed and all(opcode[0].islower() and opcode.isidentifier() for opcode in opcodes) else None


def _swallows_another(statement: re.Match[str]) -> bool:
    """Words that strayed into a function have no semicolon, and would take the next statement for their operands."""
    rest = statement.string[statement.end(1) : statement.end()] if statement[1] else ""
    return _MENTION.search(rest.partition("\n")[2]) is not None


def _fragment(text: str, unread: Unread) -> Iterator[PtxFunction]:
    """Statements pasted without their function. The prose around them has no line that ends as a statement does."""
    code = []
    for line in _WRAPPED.sub(lambda statement: " ".join(statement[0].split()), text).splitlines():
        if _PASTED.search(line) and _opcodes(line):
            code.append(line)
        else:
            _report_statements(line, unread)
    body = "\n".join(code)
    if opcodes := _opcodes(body):
        yield PtxFunction(FRAGMENT, True, opcodes, body, {}, is_fragment=True)
