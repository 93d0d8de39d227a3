"""What a user asks to have compared, apart from the inputs themselves."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, TypeVar

from warpcount.api.kernels import Symbols, Varying
from warpcount.engine.inputs.shapes import Shape
from warpcount.engine.planning.options import DEFAULT_STACK
from warpcount.errors import InputError
from warpcount.gpus.devices import gpu_named
from warpcount.results.comparison import Setting

T = TypeVar("T")

BLOCK, GPU = "block", "gpu"
REGISTER_CAPS = ("maxrregcount", "registers", "maxnreg")
"""These names have a meaning of their own. Any other is a macro, a constexpr or only a number for the launch."""


class Launch(NamedTuple):
    """With no grid, only the code is compared."""

    grid: Shape | None
    block: Shape | None
    args: Sequence[Any]
    shared: int
    cluster: Shape | None
    symbols: Symbols


class _Watched(Mapping[str, T], Generic[T]):
    def __init__(self, values: Mapping[str, T], used: set[str]) -> None:
        self._values, self._used = values, used

    def __getitem__(self, name: str) -> T:
        self._used.add(name)
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)


@dataclass(frozen=True)
class Request:
    kernels: Sequence[str] = ()
    vary: Mapping[str, Sequence[Setting]] = field(default_factory=dict)
    constants: Mapping[str, Any] = field(default_factory=dict)
    arch: str | None = None
    gpu: str | None = None
    flags: Sequence[str] = ()

    grid: Varying[Shape | None] = None
    block: Varying[Shape | None] = None
    args: Varying[Sequence[Any]] = ()
    shared: Varying[int | None] = 0
    cluster: Varying[Shape | None] = None
    symbols: Varying[Symbols] | None = None
    cooperative: bool = False

    warm: bool = False
    threads: int | None = None
    budget: int | None = None
    stack: int = DEFAULT_STACK

    used: set[str] = field(default_factory=set)
    """The names that a launch or a build has turned out to use."""
    matched: set[str] = field(default_factory=set)
    """Those of `kernels` that some input has."""

    def value_of(self, given: Varying[T], settings: Mapping[str, Any]) -> T:
        return given(_Watched(settings, self.used)) if callable(given) else given

    def launch(self, settings: Mapping[str, Any], args: Sequence[Any] | None = None) -> Launch:
        """`args` are the arguments, if they have been made already."""
        block = _block_of(settings[BLOCK]) if BLOCK in self.vary and self.block is None else self.block
        return Launch(
            self.value_of(self.grid, settings),
            self.value_of(block, settings),
            self.value_of(self.args, settings) if args is None else args,
            self.value_of(self.shared, settings) or 0,
            self.value_of(self.cluster, settings),
            self.value_of(self.symbols or {}, settings),
        )

    def gpu_of(self, settings: Mapping[str, Any]) -> str | None:
        return str(settings[GPU]) if GPU in self.vary else self.gpu

    def arch_of(self, settings: Mapping[str, Any]) -> str | None:
        """With no `arch`, it is the GPU's."""
        gpu = self.gpu_of(settings)
        return self.arch or (gpu_named(gpu).arch if gpu else None)


def register_cap(settings: Mapping[str, Any]) -> int | None:
    """A cap of 0 or `none` is no cap."""
    name = next((name for name in REGISTER_CAPS if name in settings), None)
    if name is None or str(settings[name]).lower() in ("0", "none"):
        return None
    if type(settings[name]) is not int or not 0 < settings[name] <= 255:
        raise InputError(f"{name}={settings[name]} is no cap on registers. Give up to 255, or none.")
    return int(settings[name])


def _block_of(setting: Any) -> Shape:
    """`256`, or `16x16`."""
    sizes = setting.lower().split("x") if isinstance(setting, str) else None
    if sizes and not all(map(str.isdecimal, sizes)):
        raise InputError(f"block={setting} is no size. Give one such as 256 or 16x16.")
    return list(map(int, sizes)) if sizes else setting
