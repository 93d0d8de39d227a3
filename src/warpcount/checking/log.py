"""The findings of one check, each once."""

from collections.abc import Hashable, Mapping, Sequence

from msgspec.structs import replace

from warpcount.checking.suppressions import Suppression, suppression_for
from warpcount.code.model import KernelCode
from warpcount.code.names import demangle, plain_name
from warpcount.results.check import CheckResult, Finding
from warpcount.results.words import listed

MOST_FINDINGS = 1000
_CONTEXT_LINES = 8


class FindingLog:
    def __init__(self, suppressions: Sequence[Suppression] = ()) -> None:
        self.launches = 0
        """Those that were checked."""
        self.explained_faults: set[str] = set()
        """The messages of those that are findings."""
        self._suppressions, self._used = suppressions, set[Suppression]()
        self._findings: dict[Hashable, Finding] = {}
        self._suppressed: dict[Hashable, Finding] = {}
        self._sources: dict[str, dict[int, str]] = {}
        self._notes: dict[str, None] = {}

    def has(self, finding: Finding) -> bool:
        return _identity(finding) in self._findings

    def add(self, finding: Finding, *texts: Mapping[str, Sequence[str]]) -> None:
        """`texts` are the lines of the files that it may name."""
        matching = {rule for rule in self._suppressions if rule.matches(finding)}
        self._used |= matching
        kept = self._suppressed if matching else self._findings
        if _identity(finding) in kept:
            return
        if len(kept) == MOST_FINDINGS:
            self.note(f"Only the first {MOST_FINDINGS:,} findings are kept.")
            return
        kept[_identity(finding)] = replace(finding, suppression=str(suppression_for(finding)))
        if finding.kernel and not finding.source:
            self.note("Without line numbers, a kernel's findings of one sort count as one. Compile with -lineinfo.")
        for place in {line for one in finding.participants for line in one.source}:
            for lines in filter(None, (files.get(place.file) for files in texts)):
                near = range(max(place.line - _CONTEXT_LINES, 1), min(place.line + _CONTEXT_LINES, len(lines)) + 1)
                self._sources.setdefault(place.file, {}).update({number: lines[number - 1].rstrip() for number in near})

    def explains(self, fault: str) -> bool:
        """By its message, to which others may have added."""
        return any(message.partition("--stack")[0] in fault for message in self.explained_faults)

    def note(self, text: str) -> None:
        self._notes[text] = None

    def result(self, program: str, arch: str) -> CheckResult:
        unused = [str(rule) for rule in self._suppressions if rule not in self._used]
        return CheckResult(
            program=program,
            arch=arch,
            launches=self.launches,
            findings=tuple(self._findings.values()),
            suppressed=tuple(self._suppressed.values()),
            notes=(*self._notes, *[f"No finding matches the suppression {listed(unused, 8)}."] * bool(unused)),
            sources={file: dict(sorted(lines.items())) for file, lines in self._sources.items()},
        )


def in_kernel(finding: Finding, code: KernelCode) -> Finding:
    return replace(finding, kernel=code.name, demangled=demangle(code.name))


def _identity(finding: Finding) -> Hashable:
    """A pair of lines that races between warps is no second bug if it races within one too."""
    sort = finding.title.partition(",")[0]
    if finding.source:
        return sort, frozenset(finding.source[:1] if finding.kind == "barrier" else finding.source)
    return (sort, plain_name(finding.kernel)) if finding.kernel else (sort, finding.message)
