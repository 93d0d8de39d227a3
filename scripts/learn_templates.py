"""Write one table of src/warpcount/code/learnt/ from what nvdisasm says about the code in some libraries.

    python scripts/learn_templates.py sm_90a libtorch_cuda.so libcusparse.so kernels/ ...

The libraries only say which instructions are common. Fields and templates are found by changing those instructions
and showing them to nvdisasm.
"""

import random
import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

import msgspec
import numpy as np

from warpcount.code import arch as archs
from warpcount.code.containers import bundles_at
from warpcount.code.cubin import Cubin
from warpcount.code.fields import FIELDS, INSTRUCTION_BYTES, REUSE_FIELDS, Field
from warpcount.code.raw import decode_raw, shown_words
from warpcount.code.templates import (
    GUARD_BITS,
    NO_YIELD_BIT,
    OPCODE_BITS,
    REUSE_BITS,
    Decoded,
    Layout,
    OpcodeTable,
    Template,
    table_path,
)
from warpcount.toolchain.tools import ToolError

PROBES = 40
"""For each template. Enough to set each bit of a 32-bit number alone."""
WORDS_IN_A_START = 100_000
IMAD_WITH_FACTOR = 0x824
ONE_STALL = 1 << 105 | NO_YIELD_BIT
STALL_BITS = 0x1F << 105
TOKEN = re.compile(r"(?<![\w.])(?:U?[RPB]\d+|[-+]?(?:0x[0-9a-f]+|\d[\d.]*(?:e[-+]\d+)?|INF|[QS]NAN))(?!\w)")


def common_words(paths: Iterable[str], arch: str, layouts: Mapping[int, Layout]) -> set[int]:
    """One instruction of each kind. Without their layouts, some kinds are not told apart."""
    fixed = np.zeros((1 << 12, 2), np.uint64)
    for opcode, layout in layouts.items():
        fixed[opcode & 0xFFF] |= np.array(divmod(layout.fixed % 2**128, 2**64)[::-1], np.uint64)
    examples: dict[int, int] = {}
    images = (image for path in paths for bundle in bundles_at(path) for image in bundle if image.kind == "cubin")
    for image in images:
        if archs.number(image.arch or arch) != archs.number(arch):
            continue
        cubin = Cubin(image.read(), image.origin)
        if archs.number(cubin.arch) == archs.number(arch):
            code = b"".join(map(cubin.code, cubin.functions.values()))
            kinds, firsts = np.unique(rough_kinds(code, fixed), return_index=True)
            for kind, at in zip(kinds.tolist(), (INSTRUCTION_BYTES * firsts).tolist(), strict=True):
                examples.setdefault(kind, int.from_bytes(code[at : at + INSTRUCTION_BYTES], "little"))
    return set(examples.values())


def rough_kinds(code: bytes, fixed: np.ndarray) -> np.ndarray:
    """A hash that is cheap for millions of instructions, and seldom the same for two templates."""
    halves = np.frombuffer(code, "<u8").reshape(-1, 2)
    low, high = halves.T
    number = low >> 32
    registers = [low >> 16 & 255, low >> 24 & 255, number & 255, high & 255]
    parts = [low & 0xFFF, high >> 8 & (1 << 33) - 1, number >> 22, number >> 8 == 0, number >> 6 & 0xFFFF == 0]
    parts += [number * (number & number - 1 == 0), number & 0xFFFF == 0]
    parts += [(register == 255) + 2 * (register == 63) for register in registers]
    parts += list((halves & fixed[low & 0xFFF]).T)
    kinds = np.zeros(len(low), np.uint64)
    for part in parts:
        kinds = (kinds ^ kinds >> 29) * np.uint64(0x9E3779B97F4A7C15) + part.astype(np.uint64)
    return kinds


def ask(words: Iterable[int], arch: str) -> dict[int, Decoded]:
    """nvdisasm's text for those of the words that it takes."""
    words, answers = list(dict.fromkeys(words)), {}
    pending = [words[at : at + WORDS_IN_A_START] for at in range(0, len(words), WORDS_IN_A_START)]
    while pending:
        batch = pending.pop()
        try:
            answers |= decode_raw(batch, arch)
        except ToolError as error:
            shown = shown_words(batch)
            addresses = re.findall(r"at address 0x(\w+)", str(error))
            if refused := {shown[int(address, 16) // INSTRUCTION_BYTES] for address in addresses}:
                pending += filter(None, [[word for word in batch if word not in refused]])
            elif len(batch) > 1:
                pending += [batch[: len(batch) // 2], batch[len(batch) // 2 :]]
    return answers


def with_value(word: int, field: Field, value: int) -> int:
    return word & ~field.mask | field.placed(value)


def abstracted(decoded: Decoded, word: int, names: Iterable[str]) -> str:
    """The text with a placeholder for each number that one of these fields explains."""
    fitting = (name for name in names if decoded.is_relative or not name.startswith("target"))
    places = {FIELDS[name].text(word): f"{{{name}}}" for name in fitting}
    operands = (TOKEN.sub(lambda token: places.get(token[0], token[0]), operand) for operand in decoded.operands)
    return " ".join([".".join([decoded.opcode, *decoded.modifiers]), *operands])


def opposites(word: int, field: Field) -> tuple[int, int]:
    """Two instructions that differ in every bit of the field."""
    pattern = 0x5A5A5A5A5A5A5A5A6
    return with_value(word, field, pattern), with_value(word, field, ~pattern)


def find_fields(examples: Mapping[int, list[int]], arch: str) -> dict[int, list[str]]:
    """By opcode, the fields that change one number of the text and nothing else. Of two that overlap, the wider."""
    probes = (
        probe
        for words in examples.values()
        for word in words
        for field in FIELDS.values()
        for probe in opposites(word, field)
    )
    answers = ask(probes, arch)

    def explains(name: str, word: int) -> bool:
        pair = opposites(word, FIELDS[name])
        texts = [abstracted(answers[probe], probe, [name]) for probe in pair if probe in answers]
        return len(texts) == 2 and texts[0] == texts[1] and f"{{{name}}}" in texts[0]

    layouts = {}
    for opcode, words in examples.items():
        unfit = "s32_32" if opcode == IMAD_WITH_FACTOR else "factor"
        found = [name for name in FIELDS if name != unfit and any(explains(name, word) for word in words)]
        kept: list[str] = []
        for name in sorted(found, key=lambda name: -FIELDS[name].width):
            if all(FIELDS[name].mask & FIELDS[other].mask in (0, FIELDS[other].mask) for other in kept):
                kept.append(name)
        layouts[opcode] = kept
    return layouts


def variable_fields(word: int, layout: Layout) -> list[Field]:
    return [field for field in layout.fields if word & field.mask not in field.special]


def specimen(word: int, layout: Layout) -> int:
    """An instruction of the same template in which no two fields print alike, and signed ones are negative."""
    for place, field in enumerate(sorted(variable_fields(word, layout), key=lambda field: field.width)):
        word = with_value(word, field, place if field.width < 4 else ~(4 * place + 7 << max(field.width - 7, 0)))
    return word & ~(GUARD_BITS | REUSE_BITS | STALL_BITS) | ONE_STALL


def draft(word: int, names: list[str], answers: Mapping[int, Decoded]) -> str:
    """The template that a specimen suggests, with a placeholder for each reuse flag that shows."""
    names = [name for name in names if word & FIELDS[name].mask not in FIELDS[name].special]
    text, marks = abstracted(answers[word], word, names), {}
    for name, flag in REUSE_FIELDS.items():
        if flagged := answers.get(word | flag.mask):
            before, mark, after = abstracted(flagged, word, names).partition(".reuse")
            if mark and before + after == text:
                marks[len(before)] = f"{{{name}}}"
    for at in sorted(marks, reverse=True):
        text = text[:at] + marks[at] + text[at:]
    return text


def probes(word: int, layout: Layout, text: str, rng: random.Random) -> Iterator[int]:
    """Instructions of the same template, with edge values and random ones in every field."""
    flags = sum(flag.mask for name, flag in REUSE_FIELDS.items() if f"{{{name}}}" in text)
    for turn in range(PROBES):
        probe = word & ~GUARD_BITS | rng.getrandbits(128) & (GUARD_BITS | flags)
        for field in variable_fields(word, layout):
            bits = (1 << bit for bit in range(min(field.width, 32)))
            edges = [-1, -2, (1 << field.width - 1) - 1, 0, 0xFF, 0xFFFF, *bits]
            value = rng.choice(edges) if rng.random() < 0.2 else rng.getrandbits(field.width)
            value = edges[turn] if turn < len(edges) and field.width >= 32 else value
            if field.placed(value) not in field.special:
                probe = with_value(probe, field, value)
        yield probe


def varied(words: Iterable[int], arch: str) -> dict[int, list[int]]:
    """By opcode, instructions that between them have each modifier, and each kind of operand in each place."""
    examples: dict[int, list[int]] = defaultdict(list)
    seen: set[tuple[int, object]] = set()
    for word, decoded in sorted(ask(words, arch).items()):
        kinds = enumerate(re.sub(r"0x\w+|[-!~|\d]|\.\w+", "", operand) for operand in decoded.operands)
        traits = {(word & OPCODE_BITS, trait) for trait in ("", *decoded.modifiers, *kinds)}
        if not traits <= seen:
            seen |= traits
            examples[word & OPCODE_BITS].append(word)
    return examples


def learn(paths: Sequence[str], arch: str) -> dict[str, OpcodeTable]:
    names = find_fields(varied(common_words(paths, arch, {}), arch), arch)
    layouts = {opcode: Layout(fields) for opcode, fields in names.items()}
    words = common_words(paths, arch, layouts)
    specimens = {
        layout.key(word): specimen(word, layout)
        for word in sorted(words)
        if (layout := layouts.get(word & OPCODE_BITS))
    }
    flags = [0, *(flag.mask for flag in REUSE_FIELDS.values())]
    answers = ask((word | flag for word in specimens.values() for flag in flags), arch)
    texts = {key: draft(word, names[key & OPCODE_BITS], answers) for key, word in specimens.items() if word in answers}
    rng = random.Random(0)
    trials = {key: list(probes(specimens[key], layouts[key & OPCODE_BITS], text, rng)) for key, text in texts.items()}
    answers |= ask((probe for alike in trials.values() for probe in alike), arch)
    tables: dict[str, OpcodeTable] = {}
    for key, text in sorted(texts.items(), key=lambda item: item[1]):
        opcode, guard_file = key & OPCODE_BITS, answers[specimens[key]].guard.removesuffix("0")
        table = tables.setdefault(f"{opcode:x}", OpcodeTable(guard_file, " ".join(names[opcode]), {}))
        template = Template(text, table.guard_file)
        if all(probe in answers and template.fill(probe) == answers[probe] for probe in trials[key]):
            table.templates[f"{key:x}"] = text
        else:
            print(f"left out: {text}", file=sys.stderr)
    return tables


def main(arch: str, *paths: str) -> None:
    tables = learn(paths, arch)
    table_path(arch).write_bytes(msgspec.json.format(msgspec.json.encode(tables), indent=1) + b"\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
