"""What each 16-byte instruction of an architecture says. Equal instructions are decoded once, whatever their kernel."""

import contextlib
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import filterfalse

import msgspec

from warpcount import storage
from warpcount.code.raw import decode_raw, join_words
from warpcount.code.templates import Decoded, Templates
from warpcount.toolchain.tools import ToolError, require

_SHELF = "instructions-2"
_MOST_KEPT = 1 << 19
"""More than this are forgotten, which bounds the memory that a long session keeps."""


class Vocabulary:
    """The shipped templates decode what they can. nvdisasm is asked about the rest, and its answers are cached."""

    def __init__(self, arch: str) -> None:
        self._arch, self._by_template = arch, _ByTemplate(Templates(arch))
        self._by_nvdisasm: dict[int, Decoded] = {}

    def read(self, words: Sequence[int]) -> list[Decoded] | None:
        """None if it has to `learn` them first."""
        if all(decoded := list(map(self._by_template.__getitem__, words))):
            return decoded  # type: ignore[return-value]
        if not self._recall(self._rare(words)):
            return None
        return [known or self._by_nvdisasm[word] for known, word in zip(decoded, words, strict=True)]

    def learn(self, functions: Iterable[Sequence[int]]) -> None:
        """In one start of nvdisasm at most. If that refuses an instruction, nothing is learnt."""
        rare = list(filterfalse(self._recall, map(self._rare, functions)))
        if missing := set().union(*rare) - self._by_nvdisasm.keys():
            with contextlib.suppress(ToolError):
                self._by_nvdisasm |= decode_raw(missing, self._arch)
        for words in filter(self._holds, rare):
            storage.remember(_SHELF, self._key(words), msgspec.msgpack.encode([self._by_nvdisasm[w] for w in words]))

    def _rare(self, words: Sequence[int]) -> list[int]:
        """Those that no template fits."""
        return list(dict.fromkeys(filterfalse(self._by_template.__getitem__, words)))

    def _holds(self, rare: list[int]) -> bool:
        return all(map(self._by_nvdisasm.__contains__, rare))

    def _recall(self, rare: list[int]) -> bool:
        """Whether nvdisasm has been asked about them all, now or in an earlier run."""
        if self._holds(rare):
            return True
        if stored := storage.recall(_SHELF, self._key(rare)):
            self._by_nvdisasm.update(zip(rare, msgspec.msgpack.decode(stored, type=list[Decoded]), strict=True))
        return stored is not None

    def _key(self, rare: list[int]) -> str:
        return require("nvdisasm").key(self._arch, join_words(rare))


class _ByTemplate(dict[int, Decoded | None]):
    def __init__(self, templates: Templates) -> None:
        self._decode = templates.decode

    def __missing__(self, word: int) -> Decoded | None:
        if len(self) > _MOST_KEPT:
            self.clear()
        decoded = self[word] = self._decode(word)
        return decoded


@cache
def vocabulary_of(arch: str) -> Vocabulary:
    return Vocabulary(arch)
