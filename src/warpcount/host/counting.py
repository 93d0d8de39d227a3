"""What a run is asked to find out about each launch, and with what means."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Counting:
    memory: bool = False
    threads: int | None = None
    budget: int | None = None
    predicts_time: bool = False
    counts_only: bool = False
    advises: bool = False
