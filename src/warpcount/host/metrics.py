"""Which metrics to report, named as in Nsight Compute's `--metrics`."""

from collections.abc import Iterable

from warpcount.engine.summary.rows import metrics_of
from warpcount.errors import InputError
from warpcount.models.traffic import TrafficModel
from warpcount.results.launch import TOTAL
from warpcount.results.timing import CYCLES, DURATION


def metric_columns(lists: Iterable[str]) -> list[tuple[str, str]]:
    """For each name in the comma-separated lists, the metric that holds its value, and the name itself."""
    known = [*metrics_of((), 0, TrafficModel.columns, {}), CYCLES, DURATION]
    spellings = {"inst_executed": TOTAL}
    for metric in known:
        # A sum over the SMs' quarters is the sum over the SMs.
        for spelling in (metric, metric.replace("smsp__", "sm__")):
            spellings |= dict.fromkeys((spelling, spelling.removesuffix(".sum")), metric)
    names = [name for text in lists for name in text.replace(",", " ").split()]
    if unknown := [name for name in names if name not in spellings]:
        raise InputError(f"warpcount does not count {unknown[0]}. Its metrics are {', '.join(known)}.")
    return [(spellings[name], name) for name in names]
