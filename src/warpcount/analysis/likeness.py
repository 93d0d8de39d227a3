"""Whether two sides were measured alike, so that a budget between them means something."""

from collections.abc import Iterator

from warpcount.analysis.budgets import Budgets
from warpcount.analysis.entries import Side
from warpcount.analysis.sides import MEASURES
from warpcount.errors import InputError


def check_alike(old: Side, new: Side, budgets: Budgets) -> list[str]:
    """Refuses what cannot be compared or gated, and gives warnings of the rest."""
    if old.measure != new.measure:
        raise InputError(
            f"{old.origin} counts {MEASURES[old.measure]} and {new.origin} {MEASURES[new.measure]}. "
            "Compare two results of `count` or `run`, two of `time`, or two builds."
        )
    _check_times(old, new, budgets)
    flaws = [*old.unfinished, *new.unfinished, *_unlike_runs(old, new)]
    if flaws and budgets.descriptions:
        raise InputError(f"{flaws[0]}, so no budget can be checked. Mend that first.")
    return [f"{flaw}." for flaw in (*flaws, *_unlike_predictions(old, new))]


def _check_times(old: Side, new: Side, budgets: Budgets) -> None:
    if old.measure == "time" and (budgets.limits_instructions or budgets.no_change):
        raise InputError(
            "A result of `time` only estimates its instructions. Gate its time, or compare results of `count`."
        )
    if "time" not in budgets.increased:
        return
    for side in (old, new):
        if not side.prediction:
            raise InputError(
                f"{side.origin} does not have a predicted time for every kernel, so its time cannot be gated. "
                "Save it with `time` or `run --time`."
            )
    for how in _unlike_predictions(old, new):
        raise InputError(f"{how}, so the time cannot be checked. Predict both in the same way.")


def _unlike_predictions(whole_old: Side, whole_new: Side) -> Iterator[str]:
    in_both = [(test, whole_new.tests[name]) for name, test in whole_old.tests.items() if name in whole_new.tests]
    for old, new in in_both if whole_old.files and whole_new.files else [(whole_old, whole_new)]:
        if not (before := old.prediction) or not (after := new.prediction):
            continue
        if before.gpu != after.gpu:
            yield f"{old.origin} is timed for the {before.gpu} and {new.origin} for the {after.gpu}"
        if before.caches != after.caches:
            yield f"{old.origin} is timed with {before.caches} caches and {new.origin} with {after.caches} ones"


def _unlike_runs(old: Side, new: Side) -> Iterator[str]:
    """Ways in which the new run counts less without doing less."""
    for before, after in ((run, new.runs[name]) for name, run in old.runs.items() if name in new.runs):
        if after.refused > before.refused:
            yield f"{after.origin} is of a run in which a launch failed to start"
        if after.left_out > before.left_out and after.counted < before.counted:
            means = "--kernel, --launch-count or the like"
            yield f"{after.origin} leaves out launches that {before.origin} counts, by {means}"
