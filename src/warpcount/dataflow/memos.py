"""What the analyses have found out about a kernel, kept on disk so that a later run need not even decode it.

An answer is plain data, and rests only on the kernel's code, its memo's scope and the question.
"""

import pickle
from collections.abc import Callable, Hashable
from dataclasses import fields
from functools import cached_property, lru_cache
from typing import Any, Protocol, TypeVar

import msgspec
import zstandard

from warpcount import storage
from warpcount.code.model import KernelCode, ModuleData
from warpcount.dataflow.slicing import Slicer

Answer = TypeVar("Answer")

_SHELF = "plans"
_MOST_ANSWERS = 256
"""In one scope. Some questions name the path that a launch took, which its data can vary without end."""
_MOST_SCOPES = 32
_ANSWERING = ("gpus", "ir", "isa", "dataflow", "certainty", "engine", "native/layout", "results", "code")


class Memo:
    """For one kind of launch. Its slicer is made only when a question is new."""

    def __init__(
        self,
        code: KernelCode,
        make_slicer: Callable[[], Slicer],
        answers: dict[Hashable, Any],
        on_new: Callable[[], None],
    ) -> None:
        self.code, self._make_slicer, self._answers, self._on_new = code, make_slicer, answers, on_new

    @cached_property
    def slicer(self) -> Slicer:
        return self._make_slicer()

    def answer(self, question: Hashable, work_out: Callable[[], Answer]) -> Answer:
        if question in self._answers:
            known: Answer = self._answers[question]
            return known
        found = work_out()
        if len(self._answers) < _MOST_ANSWERS:
            self._answers[question] = found
            self._on_new()
        return found


class HasMemo(Protocol):
    memo: Memo


Owner = TypeVar("Owner", bound=HasMemo)


def remembered(work_out: Callable[[Owner], Answer]) -> "cached_property[Answer]":
    """A `cached_property` that its owner's memo keeps too."""
    return cached_property(lambda owner: owner.memo.answer(work_out.__qualname__, lambda: work_out(owner)))


class MemoFile:
    """All the memos of one kernel."""

    def __init__(self, code: KernelCode) -> None:
        self._code, self._has_news = code, False
        self._key = storage.digest(version(), _described(code))
        stored = storage.recall(_SHELF, self._key)
        self._scopes: dict[Hashable, dict[Hashable, Any]] = pickle.loads(zstandard.decompress(stored)) if stored else {}

    def memo(self, scope: Hashable, make_slicer: Callable[[], Slicer]) -> Memo:
        if scope not in self._scopes and len(self._scopes) == _MOST_SCOPES:
            del self._scopes[next(iter(self._scopes))]
        return Memo(self._code, make_slicer, self._scopes.setdefault(scope, {}), self._note_news)

    def passing_memo(self, make_slicer: Callable[[], Slicer]) -> Memo:
        """One that is not saved."""
        return Memo(self._code, make_slicer, {}, lambda: None)

    def save(self) -> None:
        if self._has_news:
            self._has_news = False
            storage.remember(_SHELF, self._key, zstandard.compress(pickle.dumps(self._scopes), level=1))

    def _note_news(self) -> None:
        self._has_news = True


def version() -> str:
    return storage.digest_of_sources(*_ANSWERING)


def _described(code: KernelCode) -> bytes:
    parts = {field.name: getattr(code, field.name) for field in fields(code)}
    parts |= {"padding": sorted(code.padding), "data": code.data and _module_digest(code.data), "source_texts": None}
    return msgspec.json.encode(parts)


@lru_cache(maxsize=16)
def _module_digest(data: ModuleData) -> str:
    """No analysis looks at what its variables hold."""
    sizes = {name: segment.size for name, segment in data.variables.items()}
    banks = {bank: (segment.size, segment.relocations) for bank, segment in data.banks.items()}
    return storage.digest(msgspec.json.encode([sizes, banks, data.constants]))
