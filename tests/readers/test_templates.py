"""Kernels that are read from their bytes are what nvdisasm lists."""

import json
import random
from pathlib import Path

import pytest
from readers.inputs import fatbin

from warpcount.code import modules
from warpcount.code.cubin import Cubin
from warpcount.code.library import open_bytes
from warpcount.code.raw import decode_raw
from warpcount.code.templates import GUARD_BITS, NO_YIELD_BIT, Layout, Templates, table_path
from warpcount.code.vocabulary import vocabulary_of
from warpcount.errors import InputError
from warpcount.toolchain.tools import Tool

TESTS = Path(__file__).parents[1]
CUBINS = TESTS / "hardware" / "cubins"
BLACKWELL = TESTS / "engine" / "tensor_memory.cubin"
VARIED = [CUBINS / "language.cubin", BLACKWELL]
"""With spills, jump tables and called functions. One has templates, and the other none."""


@pytest.fixture
def starts(monkeypatch, tmp_path):
    """The options of each start of a tool, with an empty cache."""
    monkeypatch.setenv("WARPCOUNT_CACHE", str(tmp_path))
    vocabulary_of.cache_clear()
    seen, run = [], Tool.run
    monkeypatch.setattr(Tool, "run", lambda tool, options, **rest: seen.append(options) or run(tool, options, **rest))
    return seen


def contents(data):
    return [(code.name, code.instructions, code.padding, list(code.functions.items())) for code in open_bytes(data)]


@pytest.mark.parametrize("rounds", [2, pytest.param(100, marks=pytest.mark.thorough)])
def test_every_template_gives_the_text_of_nvdisasm(rounds):
    rng, words = random.Random(rounds), []
    for table in json.loads(table_path("sm_90").read_text()).values():
        layout = Layout(table["fields"].split())
        for key in (int(key, 16) for key in table["templates"] for _ in range(rounds)):
            word = key | rng.getrandbits(16) & GUARD_BITS | NO_YIELD_BIT | 1 << 105 | 0x3F << 110
            for field in layout.fields:
                bits = field.placed(rng.getrandbits(rng.randint(1, field.width)))
                if key & field.mask not in field.special and bits not in field.special:
                    word = word & ~field.mask | bits
            words.append(word)
            numbers = (field for field in layout.fields if field.width == 32 and key & field.mask not in field.special)
            words += [word & ~field.mask | field.placed(0xFF) for field in numbers]  # a mask that can go without saying
    templates, listed = Templates("sm_90"), decode_raw(words, "sm_90a")
    assert len(listed) > 5000
    assert [(templates.decode(word), listed[word]) for word in words if templates.decode(word) != listed[word]] == []


@pytest.mark.parametrize(
    "path",
    [
        pytest.param(path, id=path.stem, marks=() if path in VARIED else pytest.mark.thorough)
        for path in sorted({*CUBINS.glob("*.cubin"), *VARIED})
    ],
)
def test_bytes_and_listing_give_the_same_kernels(path, starts, monkeypatch):
    from_bytes = contents(path.read_bytes())
    assert path not in VARIED or not any("-hex" in options for options in starts)
    monkeypatch.setattr(modules, "is_plain", lambda cubin, function: False)
    assert contents(path.read_bytes()) == from_bytes


def test_common_instructions_need_no_nvdisasm(starts):
    assert len(contents((CUBINS / "basics.cubin").read_bytes())) > 10
    assert not starts


def test_modules_share_one_start_whose_answers_are_cached_and_heal(starts, tmp_path):
    library = fatbin((100, BLACKWELL.read_bytes())) * 3
    first = contents(library)
    vocabulary_of.cache_clear()
    assert contents(library) == first and len(starts) == 1
    for stored in tmp_path.glob("instructions-*/*"):
        stored.write_bytes(stored.read_bytes()[:-9])
    vocabulary_of.cache_clear()
    assert contents(library) == first and len(starts) == 2


def test_an_illegal_instruction_is_refused():
    data = bytearray((CUBINS / "probe.cubin").read_bytes())
    name, function = next(iter(Cubin(bytes(data), "").functions.items()))
    data[function.section.offset : function.section.offset + 2] = b"\x23\x01"
    with pytest.raises(InputError, match="is damaged: nvdisasm refuses it"):
        open_bytes(bytes(data)).kernel(name)


def test_the_instruction_that_nvdisasm_leaves_blank():
    word = 0x4FD000000060FF00000002FF00723E
    hidden = decode_raw([word], "sm_75")[word]
    assert (hidden.opcode, hidden.operands) == ("F2FP", ("R0", "R2", "RZ"))
