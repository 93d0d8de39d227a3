"""The kernels in any input, for those who run or analyse them.

open_library("increment.cu", arch="sm_86").kernel("increment")
open_bytes(registered_fatbin, arch="sm_90").kernel("_Z9incrementPii")
"""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from itertools import chain, starmap
from typing import TypeVar

from warpcount.code import arch as archs
from warpcount.code import names as kernel_names
from warpcount.code import ptx
from warpcount.code.builds import preference, sass_targets, target_for
from warpcount.code.containers import NoDeviceCode, bundles_at, bundles_in, origin_of
from warpcount.code.cubin import Cubin
from warpcount.code.images import Bundle, Image
from warpcount.code.listed import ListedFunction
from warpcount.code.listing import read_listing
from warpcount.code.model import KernelCode, LaunchNeeds, ModuleData
from warpcount.code.modules import CubinModule, ListingModule, NoDisassembler
from warpcount.code.sources import SourceTree
from warpcount.code.vocabulary import vocabulary_of
from warpcount.code.window import Window
from warpcount.errors import InputError
from warpcount.patterns import regex
from warpcount.toolchain.compiler import DEFAULT_ARCH, Build, assemble, compile_source
from warpcount.toolchain.processes import working_ahead
from warpcount.toolchain.targets import Target, split_targets

Module = CubinModule | ListingModule
Answer = TypeVar("Answer")

_NUMBERED = regex(r"(.+)#([0-9]{1,9})")
_UNITS_IN_A_BATCH = 48
"""So many share a start of nvdisasm for the instructions that no template fits."""


@dataclass(frozen=True)
class _Unit:
    """A module's kernels by name. The module itself stays packed until one of them is asked for."""

    arch: str
    origin: str
    names: Sequence[str]
    module: Callable[[], Module]
    needs: LaunchNeeds | None = None
    is_left_to_driver: bool = False
    _kernels: dict[str, KernelCode] = field(default_factory=dict)

    def prepare(self, names: Sequence[str]) -> None:
        """Calls the programs that this module alone needs for these kernels."""
        if isinstance(module := self.module(), CubinModule):
            module.prepare([name for name in names if not module.is_plain(name)])

    def kernel(self, name: str) -> KernelCode:
        code = self.module().kernel(name)
        if not self.needs and not self.is_left_to_driver:
            return code
        return self._kernels.setdefault(name, replace(code, needs=self.needs, is_left_to_driver=self.is_left_to_driver))


def open_library(path: str | os.PathLike[str], arch: str | None = None, flags: Sequence[str] = ()) -> "Library":
    """Open a file, a folder, or standard input for `-`.

    With `arch`, each translation unit gives the code that such a GPU would load: its own SASS, else older SASS of its
    generation, else PTX assembled for it. Without, every architecture is kept, and source is compiled for sm_90.
    Flags such as `-gencode` say what a source is built for, and `arch` then picks from that.
    """
    return Library(bundles_at(path), origin_of(path), arch, flags, SourceTree([path]))


def open_bytes(
    data: bytes,
    arch: str | None = None,
    origin: str = "the code in memory",
    needs: LaunchNeeds | None = None,
    tree: SourceTree | None = None,
) -> "Library":
    """The same for a fatbin, a cubin or PTX in memory."""
    bundles = bundles_in(Window.over(data), origin)
    return Library(
        ([replace(image, needs=needs) for image in bundle] for bundle in bundles),
        origin,
        arch,
        (),
        tree or SourceTree(),
    )


class Library:
    def __init__(
        self, bundles: Iterable[Bundle], origin: str, arch: str | None, flags: Sequence[str], tree: SourceTree
    ) -> None:
        self.origin, self._tree = origin, tree
        self._arch = archs.normalise(arch) if arch else None
        self._targets, self._flags = split_targets(flags)
        self._unbuilt: list[tuple[Image, Target]] = []
        """A source's further targets, which only those who want every architecture wait for."""
        self._passed_over: set[str] = set()
        self.headers: list[str] = []
        """The files that its sources included."""
        self._units = [replace(unit, needs=bundle[0].needs) for bundle in bundles for unit in self._choose(bundle)]
        if not self._units:
            if not self._passed_over:
                raise NoDeviceCode(origin)
            held = ", ".join(sorted(self._passed_over, key=lambda name: (len(name), name)))
            raise InputError(f"{origin} holds no code that runs on {self._arch or DEFAULT_ARCH}, only {held}.")

    @cached_property
    def names(self) -> list[str]:
        """The mangled name of every kernel, once."""
        return list(dict.fromkeys(name for unit in self._units for name in unit.names))

    @property
    def archs(self) -> list[str]:
        held = {unit.arch for unit in self._units} | {target.arch for _, target in self._unbuilt}
        return sorted(held, key=archs.order)

    @property
    def modules(self) -> list[ModuleData]:
        """The variables of each cubin, also of one with no kernel."""
        modules = (unit.module() for unit in self._units)
        return [module.data for module in modules if isinstance(module, CubinModule)]

    def kernel(self, name: str | None = None) -> KernelCode:
        """By mangled name, plain name or glob. Of several architectures, this takes sm_90 or else the newest."""
        numbered = _NUMBERED.fullmatch(name) if name and name not in self._holders else None
        found = self._matching(numbered[1] if numbered else name)
        if len(found) > 1:
            problem = f"{name!r} matches {len(found)} kernels" if name else f"{self.origin} has {len(found)} kernels"
            raise InputError(f"{problem}. Name one of: {kernel_names.candidates(found)}.")
        versions = self._versions(found[0])
        number = int(numbered[2]) if numbered else 1 if len(versions) == 1 else 0
        if not 1 <= number <= len(versions):
            label = numbered[1] if numbered else name or found[0]
            choices = "; ".join(f"{label}#{n} in {unit.origin}" for n, unit in enumerate(versions[:12], 1))
            raise InputError(f"{self.origin} has {len(versions)} versions of this kernel. Name one of: {choices}.")
        return self._attached(versions[number - 1], found[0])

    def versions(self, name: str) -> list[KernelCode]:
        """Every different kernel with this mangled name, such as Triton's configurations."""
        return [self._attached(unit, name) for unit in self._versions(name)]

    def _attached(self, unit: _Unit, name: str) -> KernelCode:
        if unit.arch == archs.UNKNOWN:
            raise InputError(f"{self.origin} does not say which architecture it is for. Name it, as in --arch sm_86.")
        return self._tree.attach(unit.kernel(name))

    def map_kernels(self, work: Callable[[KernelCode], Answer], name: str | None = None) -> list[Answer]:
        """For every kernel of every architecture, or those that a name or glob matches.

        Later modules are assembled and disassembled on the other cores meanwhile.
        """
        wanted = set(self._matching(name))
        units = chain(self._units, starmap(self._compiled, self._unbuilt))
        choices = [(unit, chosen) for unit in units if (chosen := [each for each in unit.names if each in wanted])]
        answers: list[Answer] = []
        with working_ahead([partial(unit.prepare, chosen) for unit, chosen in choices]) as wait_for:
            for start in range(0, len(choices), _UNITS_IN_A_BATCH):
                batch = choices[start : start + _UNITS_IN_A_BATCH]
                wait_for(start + len(batch))
                _decode_together(batch)
                answers += (work(self._tree.attach(unit.kernel(each))) for unit, chosen in batch for each in chosen)
        return answers

    def __iter__(self) -> Iterator[KernelCode]:
        return iter(self.map_kernels(lambda code: code))

    @cached_property
    def _holders(self) -> dict[str, list[_Unit]]:
        holders: dict[str, list[_Unit]] = {}
        for unit in self._units:
            for name in unit.names:
                holders.setdefault(name, []).append(unit)
        return holders

    def _versions(self, name: str) -> list[_Unit]:
        """The different kernels of one name, such as Triton's configurations, for the best architecture."""
        units = self._holders[name]
        best = max((unit.arch for unit in units), key=preference)
        units = [unit for unit in units if archs.number(unit.arch) == archs.number(best)]
        if len(units) == 1:
            return units
        return list({(unit.module().fingerprint(name), unit.needs): unit for unit in units}.values())

    def _matching(self, pattern: str | None) -> list[str]:
        if not self.names:
            raise InputError(f"{self.origin} holds no kernel: no __global__ function, or only unused templates.")
        if pattern is None:
            return self.names
        found = [pattern] if pattern in self._holders else kernel_names.matching(self.names, pattern)
        if not found:
            raise kernel_names.NoSuchKernel(self.origin, pattern, self.names)
        return found

    def _choose(self, bundle: Bundle) -> Iterator[_Unit]:
        first, *further = sass_targets(self._targets)
        gpu = self._arch or first.arch
        cubins = [(image.arch or _cubin(image).arch, image) for image in bundle if image.kind == "cubin"]
        self._passed_over.update(arch for arch, _ in cubins)
        if self._arch:
            usable = [arch for arch, _ in cubins if archs.sass_runs_on(arch, gpu)]
            best = max(usable, key=archs.order, default=None)
            cubins = [(arch, image) for arch, image in cubins if arch == best]
        for _, image in cubins:
            cubin = _cubin(image)
            names = CubinModule(cubin).names
            reopen = partial(_open_cubin, _kept(image)) if image.arch else partial(CubinModule, cubin)
            yield _Unit(cubin.arch, image.origin, names, cache(reopen))
        listed = [unit for image in bundle if image.kind == "listing" for unit in self._from_listing(image)]
        yield from listed
        if not cubins and not listed:
            yield from self._from_ptx([image for image in bundle if image.kind == "ptx"], gpu)
        for image in bundle:
            if image.kind == "source":
                target = target_for(self._arch, self._targets) if self._arch else first
                if target.is_ptx:
                    text = self._build(image, target).ptx
                    units = self._from_ptx([Image("ptx", image.origin, Window.over(text))], gpu)
                    yield from (replace(unit, is_left_to_driver=True) for unit in units)
                else:
                    yield self._compiled(image, target)
                self._unbuilt += [] if self._arch else [(image, target) for target in further]
            elif image.kind == "unknown":
                self._passed_over.add("a kind of fatbin entry that is not read")
            elif image.kind == "lto":
                self._passed_over.add("code for link-time optimisation")
            elif image.kind == "resource log":
                raise InputError(
                    f"{image.origin} gives kernels' resources but holds no code. "
                    "Give the source or the binary, or read it with `warpcount static`."
                )
            elif image.kind == "text cubin":
                raise NoDisassembler(
                    f"{image.origin} holds code for the first CUDA GPUs, which is not executed or disassembled. "
                    "Recompile it for a newer target, or count it with `warpcount static`."
                )

    def _build(self, source: Image, target: Target) -> Build:
        build = compile_source(source.path or source.read(), target, self._flags)
        self._tree.add_build(build.read)
        self.headers += (os.fsdecode(path) for path, _ in build.headers)
        return build

    def _compiled(self, source: Image, target: Target) -> _Unit:
        build = self._build(source, target)
        return _unit(CubinModule(Cubin(build.cubin, source.origin), build.compiler), source.origin)

    def _from_ptx(self, images: list[Image], gpu: str) -> Iterator[_Unit]:
        if not images:
            return
        images = [module for image in images for module in _ptx_modules(image)]
        targets = [(image.arch or ptx.target_of(ptx.text_of(image)), image) for image in images]
        self._passed_over.update(f"PTX for {arch}" for arch, _ in targets)
        usable = [pair for pair in targets if archs.ptx_runs_on(pair[0], gpu)]
        if usable or not self._arch:
            best = max((arch for arch, _ in usable or targets), key=archs.order)
            target = archs.ptx_target(best, gpu) if usable else best
            for image in (image for arch, image in targets if arch == best):
                names = ptx.kernel_names(ptx.text_of(image), image.origin)
                assembled = cache(partial(_assemble, _kept(image), target))
                yield _Unit(target, image.origin, names, assembled, is_left_to_driver=bool(image.arch))  # in a fatbin

    def _from_listing(self, image: Image) -> Iterator[_Unit]:
        modules: dict[str, list[dict[str, ListedFunction]]] = {}
        for function in read_listing(image.lines(), image.origin, self._arch):
            self._passed_over.add(function.arch)
            if self._arch and not archs.sass_runs_on(function.arch, self._arch):
                continue
            groups = modules.setdefault(function.arch, [{}])
            if function.name in groups[-1]:
                groups.append({})
            groups[-1][function.name] = function
        for arch in [max(modules, key=archs.order)] if self._arch and modules else modules:
            for group in modules[arch]:
                yield _unit(ListingModule(group.values(), arch), image.origin)


def _decode_together(choices: Iterable[tuple[_Unit, list[str]]]) -> None:
    functions: dict[str, list[Iterator[list[int]]]] = {}
    for unit, names in choices:
        if isinstance(module := unit.module(), CubinModule):
            functions.setdefault(module.arch, []).append(module.unread_words(names))
    for arch, alike in functions.items():
        vocabulary_of(arch).learn(chain.from_iterable(alike))


def _unit(module: Module, origin: str) -> _Unit:
    return _Unit(module.arch, origin, module.names, lambda: module)


def _ptx_modules(image: Image) -> list[Image]:
    if image.arch:
        return [image]
    return [replace(image, stored=Window.over(text.encode())) for text in ptx.modules_in(ptx.text_of(image))]


def _kept(image: Image) -> Image:
    """A copy, still packed, that does not need the file to stay."""
    return replace(image, stored=Window.over(image.stored[:]))


def _cubin(image: Image) -> Cubin:
    return Cubin(image.read(), image.origin)


def _open_cubin(image: Image) -> CubinModule:
    return CubinModule(_cubin(image))


def _assemble(image: Image, target: str) -> CubinModule:
    build = assemble(ptx.text_of(image).encode(), target)
    return CubinModule(Cubin(build.cubin, image.origin), build.compiler)
