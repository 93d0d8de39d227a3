"""The result of `warpcount check`."""

from typing import Literal

from warpcount.results.common import Document, Record, SourceLine
from warpcount.results.program import Fault

FindingKind = Literal["race", "bounds", "uninitialized", "barrier", "leak"]


class Participant(Record, frozen=True, kw_only=True):
    """One side of a finding. What is not known of it is empty or None."""

    action: str
    """Such as `writes` or `waits`."""
    actor: str
    """Such as `thread (3,0,0) of block (1,0,0)`, `a copy` or `the host`."""
    block: tuple[int, ...] | None = None
    thread: tuple[int, ...] | None = None
    """For what a whole warp does, its first thread."""
    address: int | None = None
    """Of the instruction."""
    instruction: str = ""
    source: tuple[SourceLine, ...] = ()
    """The line itself, then the calls that it was inlined at."""


class Finding(Record, frozen=True, kw_only=True):
    """A bug, as it was first seen."""

    kind: FindingKind
    title: str
    """Such as `Race in shared memory`."""
    message: str
    mend: str
    source: tuple[SourceLine, ...] = ()
    """The user's line of each participant, without repeats."""
    participants: tuple[Participant, ...] = ()
    """In the order in which they ran here."""
    kernel: str = ""
    demangled: str = ""
    launch: int | None = None
    """Its number in the program, from 0."""
    python_line: SourceLine | None = None
    """The line of the user's Python that led to it."""
    test: str = ""
    suppression: str = ""
    """A rule for `--suppress` that matches it."""


class CheckResult(Document, frozen=True, kw_only=True, tag="check"):
    program: str
    """Or the kernel's name, if one launch was checked."""
    arguments: tuple[str, ...] = ()
    arch: str
    launches: int
    """Those that were checked."""
    findings: tuple[Finding, ...]
    suppressed: tuple[Finding, ...] = ()
    faults: tuple[Fault, ...] = ()
    """Those that are no finding, such as a failed assertion."""
    exit_status: int = 0
    """The program's own, as for `run`."""
    stopped: str = ""
    """Why the program did not reach its own end, as a whole sentence."""
    notes: tuple[str, ...] = ()
    sources: dict[str, dict[int, str]]
    """By file and number, the lines around those of the findings."""

    @property
    def passed(self) -> bool:
        """Whether it ran to its end with no finding and no fault."""
        return not (self.findings or self.faults or self.stopped or self.exit_status)
