"""Budgets as users write them: as options, or in a TOML file whose keys are the options' names."""

import os
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from warpcount.analysis.budgets import Budgets, Growth, Limits, Override, parse_increases
from warpcount.errors import InputError

MAX_FILE_BYTES = 1 << 20

Settings = Mapping[str, object]

_CEILINGS = {f"max-{name}": name for name in ("instructions", "registers", "spills")}
_LIMITS = ("max-increase", "max-slowdown", *_CEILINGS)
_GROWTHS = ("max-growth", "max-total-growth")


def budgets_from(file: str | os.PathLike[str] | None = None, **options: object) -> Budgets:
    """The options, such as `max_increase=["spills=0"]`, replace what the top of the file says of the same figure."""
    given = _budgets({name.replace("_", "-"): value for name, value in options.items() if value is not None})
    return given if file is None else _read(Path(file)).updated(given)


def _read(path: Path) -> Budgets:
    try:
        with path.open("rb") as stream:
            data = stream.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    if len(data) > MAX_FILE_BYTES:
        raise InputError(f"{path} is longer than 1 MiB. Give a TOML file of budgets.")
    try:
        budgets = _budgets(tomllib.loads(data.decode("utf-8-sig")))
    except (ValueError, RecursionError) as error:
        raise InputError(
            f'{path} is not TOML in UTF-8: {error}. A percentage needs quotes, as in sectors = "5%".'
        ) from error
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    if not budgets.descriptions:
        raise InputError(f"{path} holds no budget. Write one, such as `max-increase.spills = 0`.")
    return budgets


def _budgets(settings: Settings) -> Budgets:
    _check_keys(settings, ("fail-on-change", *_GROWTHS, *_LIMITS, "override"))
    growth, total_growth = (Growth.parse(str(settings[key])) if key in settings else None for key in _GROWTHS)
    no_change, overrides = settings.get("fail-on-change", False), settings.get("override", [])
    if not isinstance(no_change, bool):
        raise InputError("fail-on-change is true or false, with no quotes.")
    if not isinstance(overrides, list) or not all(isinstance(one, dict) for one in overrides):
        raise InputError("Begin each override with a line `[[override]]`.")
    return Budgets(growth, total_growth, no_change, _limits(settings), tuple(map(_override, overrides)))


def _override(settings: Settings) -> Override:
    _check_keys(settings, ("test", "kernel", *_LIMITS))
    test, kernel = (str(settings[key]) if key in settings else None for key in ("test", "kernel"))
    override = Override(test, kernel, Limits())
    if not str(override):
        raise InputError('An override needs a test or a kernel, such as kernel = "gemm*".')
    return replace(override, limits=_limits(settings))


def _limits(settings: Settings) -> Limits:
    ceilings = {}
    for key in filter(settings.__contains__, _CEILINGS):
        most = settings[key]
        if type(most) is not int or most < 0:
            raise InputError(f"{key} is a whole number of 0 or more, and not {most!r}.")
        ceilings[_CEILINGS[key]] = most
    slowdown = [f"time={settings['max-slowdown']}"] if "max-slowdown" in settings else []
    return Limits(parse_increases([*slowdown, *_assignments(settings.get("max-increase", ()))]), ceilings)


def _assignments(value: object, path: tuple[str, ...] = ()) -> Iterator[str]:
    """TOML takes the dots in a metric's name for tables."""
    if isinstance(value, Mapping):
        for key, inner in value.items():
            yield from _assignments(inner, (*path, key))
    elif path:
        yield f"{'.'.join(path)}={value}"
    else:
        yield from map(str, value if isinstance(value, list | tuple) else [value])


def _check_keys(settings: Settings, known: Iterable[str]) -> None:
    keys = list(known)
    if unknown := [key for key in settings if key not in keys]:
        raise InputError(
            f"There is no setting {unknown[0]!r} here. The settings are {', '.join(keys)}. "
            "Figures go under `[max-increase]`."
        )
