"""What a run is asked to find out about each launch, and with what means."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from warpcount.checking.log import FindingLog


@dataclass(frozen=True)
class Counting:
    memory: bool = False
    threads: int | None = None
    budget: int | None = None
    predicts_time: bool = False
    counts_only: bool = False
    advises: bool = False
    findings: "FindingLog | None" = None
    """With one, the launches are checked for bugs."""
