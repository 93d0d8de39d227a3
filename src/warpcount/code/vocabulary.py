"""What each 16-byte instruction of an architecture says. Equal instructions are decoded once, whatever their kernel."""

import contextlib
from collections.abc import Iterable
from functools import cache
from itertools import filterfalse

import msgspec

from warpcount import storage
from warpcount.code.fields import INSTRUCTION_BYTES
from warpcount.code.raw import decode_raw
from warpcount.code.templates import Decoded, Templates
from warpcount.toolchain.tools import ToolError, require

_SHELF = "instructions-1"
_MOST_KEPT = 1 << 19
"""More than this are forgotten, which bounds the memory that a long session keeps."""


class Vocabulary:
    """The shipped templates decode what they can. nvdisasm is asked about the rest, and its answers are cached."""

    def __init__(self, arch: str) -> None:
        self._arch, self._templates = arch, Templates(arch)
        self._by_template: dict[bytes, Decoded | None] = {}
        self._by_nvdisasm: dict[bytes, Decoded] = {}

    def read(self, code: bytes) -> list[Decoded] | None:
        """None if it has to `learn` the code first."""
        words = split(code)
        if not self._recall(self._rare(words)):
            return None
        by_template, by_nvdisasm = self._by_template, self._by_nvdisasm
        return [by_template[word] or by_nvdisasm[word] for word in words]

    def learn(self, codes: Iterable[bytes]) -> None:
        """In one start of nvdisasm at most. If that refuses an instruction, nothing is learnt."""
        rare = [each for each in map(self._rare, map(split, codes)) if not self._recall(each)]
        words = {int.from_bytes(word, "little"): word for word in set().union(*rare) - self._by_nvdisasm.keys()}
        with contextlib.suppress(ToolError):
            answers = decode_raw(words, self._arch) if words else {}
            self._by_nvdisasm |= {words[bits]: decoded for bits, decoded in answers.items()}
        for each in rare:
            if self._by_nvdisasm.keys() >= each:
                stored = msgspec.msgpack.encode({word: self._by_nvdisasm[word] for word in each})
                storage.remember(_SHELF, self._key(each), stored)

    def _rare(self, words: list[bytes]) -> set[bytes]:
        """Those that no template fits."""
        known, decode = self._by_template, self._templates.decode
        if len(known) > _MOST_KEPT:
            known.clear()
        for word in set(words).difference(known):
            known[word] = decode(int.from_bytes(word, "little"))
        return set(filterfalse(known.__getitem__, words))

    def _recall(self, rare: set[bytes]) -> bool:
        """Whether nvdisasm has been asked about them all, now or in an earlier run."""
        if not self._by_nvdisasm.keys() >= rare and (stored := storage.recall(_SHELF, self._key(rare))):
            self._by_nvdisasm |= msgspec.msgpack.decode(stored, type=dict[bytes, Decoded])
        return self._by_nvdisasm.keys() >= rare

    def _key(self, words: set[bytes]) -> str:
        return require("nvdisasm").key(self._arch, b"".join(sorted(words)))


def split(code: bytes) -> list[bytes]:
    return [code[at : at + INSTRUCTION_BYTES] for at in range(0, len(code), INSTRUCTION_BYTES)]


@cache
def vocabulary_of(arch: str) -> Vocabulary:
    return Vocabulary(arch)
