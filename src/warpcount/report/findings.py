"""What every report of `check` says of its findings."""

from collections import Counter

from warpcount.results.check import CheckResult, Finding, FindingKind, Participant
from warpcount.results.common import SourceLine, users_line
from warpcount.results.names import plain_name
from warpcount.results.words import listed, plural, shorten

NOUNS: dict[FindingKind, tuple[str, str]] = {
    "race": ("race", "races"),
    "bounds": ("access out of bounds", "accesses out of bounds"),
    "uninitialized": ("read of unwritten memory", "reads of unwritten memory"),
    "barrier": ("misused barrier or warp mask", "misused barriers or warp masks"),
    "leak": ("leak", "leaks"),
}
_LONGEST_NAME = 100


def verdict(result: CheckResult) -> str:
    kinds = Counter(finding.kind for finding in result.findings)
    counts = [plural(kinds[kind], *nouns) for kind, nouns in NOUNS.items() if kind in kinds]
    counts += [plural(len(result.faults), "fault")] * bool(result.faults)
    suppressed = f" {len(result.suppressed):,} suppressed." * bool(result.suppressed)
    if not counts and not result.launches:
        return f"No launch was checked.{suppressed}"
    return f"Found {listed(counts) or 'nothing'} in {plural(result.launches, 'launch', 'launches')}.{suppressed}"


def whereabouts(finding: Finding) -> str:
    """Such as `in scale, launch 3, from train.py:40`."""
    parts = [
        finding.kernel and f"in {shorten(plain_name(finding.kernel), _LONGEST_NAME)}",
        finding.launch is not None and f"launch {finding.launch:,}",
        finding.python_line and f"from {finding.python_line}",
        finding.test and f"test {finding.test}",
    ]
    return ", ".join(part for part in parts if part)


def code_of(result: CheckResult, one: Participant) -> tuple[SourceLine | None, str]:
    """Its line with that one's text, or else its instruction."""
    line = users_line(one.source)
    text = result.sources.get(line.file, {}).get(line.line) if line else None
    return line, text.strip() if text else one.instruction
