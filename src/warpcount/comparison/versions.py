"""A version before it is measured, and the names that tell versions apart."""

import itertools
import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath

from warpcount.api.kernels import Kernel
from warpcount.comparison.request import Launch
from warpcount.errors import InputError
from warpcount.results.comparison import Setting
from warpcount.results.names import demangle, plain_name
from warpcount.results.short_names import bare_name

MOST_VERSIONS = 256


@dataclass(frozen=True)
class Version:
    """It has either a kernel and its launch, or the reason why it could not be built."""

    file: str
    settings: dict[str, Setting] = field(default_factory=dict)
    kernel: Kernel | None = None
    launch: Callable[[], Launch] | None = None
    """Buffers are made only when they are needed."""
    error: str = ""
    notes: tuple[str, ...] = ()


def combinations(vary: Mapping[str, Sequence[Setting]]) -> list[dict[str, Setting]]:
    check_number(math.prod(map(len, vary.values())))
    return [dict(zip(vary, values, strict=True)) for values in itertools.product(*vary.values())]


def check_number(versions: int) -> None:
    if versions > MOST_VERSIONS:
        raise InputError(
            f"That makes over {MOST_VERSIONS} versions, which is the limit. "
            "Vary fewer values, or choose kernels with --kernel."
        )


def labels_of(versions: Sequence[Version]) -> list[str]:
    """What sets each apart from the others of the same input: its kernel and its settings."""
    kernels = kernel_labels([version.kernel.name for version in versions if version.kernel])
    differing = {
        name
        for version in versions
        for name, value in version.settings.items()
        if any(other.settings.get(name) != value for other in versions)
    }
    labels = [
        " ".join(f"{name}={value}" for name, value in one.settings.items() if name in differing) for one in versions
    ]
    is_one_function = len(set(map(plain_name, kernels))) == 1
    if len(kernels) < 2 or (is_one_function and len(set(labels)) == len(labels)):
        return labels
    pairs = zip(versions, labels, strict=True)
    return [f"{kernels[one.kernel.name]} {label}".strip() if one.kernel else label for one, label in pairs]


def kernel_labels(names: Sequence[str]) -> dict[str, str]:
    """The shortest way of naming them that tells them apart."""
    distinct = list(dict.fromkeys(names))
    for spell in (plain_name, lambda name: bare_name(demangle(name))):
        if len(set(labels := list(map(spell, distinct)))) == len(distinct):
            return dict(zip(distinct, labels, strict=True))
    return {name: demangle(name) for name in distinct}


def file_labels(paths: Sequence[str]) -> list[str]:
    """Their stems, or as much more as tells them apart."""
    spellings: list[Callable[[PurePath], str]] = [lambda path: path.stem, lambda path: path.name]
    for spell in spellings:
        labels = [spell(PurePath(path)) or path for path in paths]
        if len(set(labels)) == len(set(paths)):
            return labels
    return list(paths)


def numbered(names: Sequence[str]) -> list[str]:
    """Equal ones get `#1`, `#2` and so on."""
    totals, seen, distinct = Counter(names), Counter[str](), []
    for name in names:
        seen[name] += 1
        distinct.append(f"{name}#{seen[name]}" if totals[name] > 1 else name)
    return distinct
