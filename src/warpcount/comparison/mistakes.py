"""What makes a whole comparison bad input, as opposed to one version's failure."""

from collections.abc import Iterable, Mapping
from itertools import islice

import numpy as np

from warpcount.comparison.inputs import Row
from warpcount.comparison.request import BLOCK, GPU, REGISTER_CAPS, Request, register_cap
from warpcount.comparison.versions import MOST_VERSIONS, Version, check_number, combinations
from warpcount.errors import InputError
from warpcount.results.comparison import Setting, Variant


def checked_variations(vary: Mapping[str, Iterable[Setting]]) -> dict[str, list[Setting]]:
    checked = {}
    for name, given in vary.items():
        some = islice(given, MOST_VERSIONS + 1) if isinstance(given, Iterable) and not isinstance(given, str) else ()
        values = [one.item() if isinstance(one, np.generic) else one for one in some]
        if not str(name).isidentifier() or not values or not all(isinstance(value, Setting) for value in values):
            raise InputError(f"Cannot vary {name!r} so. Give a name with a list of numbers or texts, such as [8, 16].")
        check_number(len(values))
        checked[name] = list(dict.fromkeys(values))
    return checked


def check_settings(request: Request) -> None:
    """A wrong cap or GPU should not wait for the compiler."""
    for settings in combinations(request.vary):
        register_cap(settings)
        request.arch_of(settings)


def check_all_was_used(request: Request, rows: Mapping[str, Row], variants: Mapping[str, Variant]) -> None:
    """An option that changes nothing is a mistake, and so is a launch that no version can take."""
    versions = [row for row in rows.values() if isinstance(row, Version)]
    if not versions and (request.vary or request.grid is not None):
        raise InputError("Saved results cannot be launched or varied. Give the source, or leave those options out.")
    (failure, error), *others = {(variant.failure, variant.error) for variant in variants.values()}
    if versions and failure in ("build", "launch") and not others:
        raise InputError(error)
    if not any(version.error for version in versions):
        for pattern in set(request.kernels) - request.matched:
            raise InputError(f"No input has a kernel {pattern!r}. `warpcount static` lists their kernels.")
    if all(variants[name].failure for name, row in rows.items() if isinstance(row, Version)):
        return
    own = (GPU, *REGISTER_CAPS, *([BLOCK] if request.block is None else []))
    for name in request.vary.keys() - request.used - set(own):
        raise InputError(
            f"Varying {name} changes nothing: it is no macro of the source, and the launch does not use it."
        )
