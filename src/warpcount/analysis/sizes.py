"""The size of every kernel in whole inputs."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from warpcount.analysis.measure import Findings, Job, measure
from warpcount.analysis.workers import spread
from warpcount.code import arch as archs
from warpcount.code import ptx
from warpcount.code.builds import sass_targets, target_for
from warpcount.code.containers import NoDeviceCode, bundles_at, origin_of
from warpcount.code.images import Image
from warpcount.code.names import candidates
from warpcount.code.opcodes import UNKNOWN
from warpcount.code.sources import SourceTree
from warpcount.code.window import Window
from warpcount.errors import InputError
from warpcount.results.static import Compile, KernelSize
from warpcount.toolchain import tools
from warpcount.toolchain.compiler import Build, assemble, compile_source
from warpcount.toolchain.disassembler import OLDEST_IN_WHEEL, advice_for
from warpcount.toolchain.targets import Target, split_targets

_MOST_WORKERS = 4
_BYTES_FOR_A_WORKER = 1 << 20
"""As stored. With less, starting a process costs more than it saves."""


class Sized(NamedTuple):
    size: KernelSize
    image: Image
    ordinal: int
    """Where to find it again: its place among the image's functions."""
    tree: SourceTree


@dataclass
class Survey:
    """Measures inputs one after another, and keeps what there is to say about them."""

    arch: str | None = None
    pattern: str | None = None
    flags: Sequence[str] = ()
    progress: Callable[[int, int, str], None] | None = None
    has_digests: bool = True
    """Only a result that is saved or compared needs them, and they take a third of the time."""

    kernels: list[Sized] = field(default_factory=list)
    compiles: list[Compile] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    omissions: list[str] = field(default_factory=list)
    _other_names: list[str] = field(default_factory=list)

    def add(self, path: str | os.PathLike[str]) -> None:
        self.add_images([image for bundle in bundles_at(path) for image in bundle], origin_of(path), [path])

    def add_images(self, images: Sequence[Image], origin: str, paths: Sequence[str | os.PathLike[str]] = ()) -> None:
        jobs = [job for image in images for job in self._jobs(image, is_alone=image.origin == origin)]
        tree = SourceTree(paths)
        for build in filter(None, (job.build for job in jobs)):
            tree.add_build(build.read)
        findings = self._measure(jobs)
        for job, found in zip(jobs, findings, strict=True):
            self.kernels += (Sized(size, job.image, ordinal, tree) for ordinal, size in found.sizes.items())
            self._other_names += found.other_names
            if found.unread.count:
                self.notes.append(found.unread.note(job.image.origin))
                self.omissions.append(f"{job.image.origin} has instructions that were skipped (`{found.unread.first}`)")
            if found.failure:
                self.notes.append(f"{found.failure}, and may lack kernels.")
                self.omissions.append(found.failure)
            self.notes += found.notes
        if not any(found.sizes or found.other_names for found in findings):
            raise self._nothing_in(origin, images, findings)

    def finish(self) -> list[Sized]:
        """All that was measured, SASS first."""
        if not self.kernels:
            raise InputError(f"No kernel matches {self.pattern!r}. There are: {candidates(self._other_names)}.")
        sizes = [kernel.size for kernel in self.kernels]
        for file in dict.fromkeys(size.file for size in sizes if size.kind == "fragment"):
            self.notes.append(f"{file} holds a fragment with no header: it is counted, but may not be whole.")
        if unnamed := sorted({size.arch for size in sizes if UNKNOWN in size.opcodes}, key=archs.order):
            mends = groupby(unnamed, key=lambda arch: advice_for(archs.number(arch)))
            advice = " ".join(f"For {' and '.join(alike)}, {mend}." for mend, alike in mends)
            self.notes.append(f"Opcodes that no disassembler at hand reads are `unknown`. {advice}")
        return sorted(self.kernels, key=lambda kernel: kernel.size.level == "ptx")

    def _jobs(self, image: Image, is_alone: bool) -> Iterator[Job]:
        if image.arch and not archs.matches(image.arch, self.arch):
            return
        if image.kind == "source":
            yield from self._compiled(image)
        elif image.kind == "ptx" and is_alone and not image.arch:
            targets, _ = split_targets(self.flags)
            for arch in [target.arch for target in sass_targets(targets)] if targets and not self.arch else [self.arch]:
                yield from self._assembled(image, arch)
            yield Job(image, None, self.pattern)
        elif image.kind == "unknown":
            self.notes.append(f"{image.origin} has a kind of fatbin entry that warpcount cannot read. It is left out.")
        elif image.kind == "lto":
            self.notes.append("Code for link-time optimisation is left out: it has no instructions until it is linked.")
        else:
            yield Job(image, self.arch, self.pattern, has_digests=self.has_digests)

    def _compiled(self, image: Image) -> Iterator[Job]:
        """The SASS and the PTX of each target that the flags name, or of the one that `arch` would load."""
        targets, flags = split_targets(self.flags)
        source = image.path or image.read()
        if self.arch:
            loaded = target_for(self.arch, targets)
            arch = archs.ptx_target(loaded.arch, self.arch) if loaded.is_ptx else loaded.arch
            targets = [Target(arch, loaded.virtual)]
        ptx_texts = {}
        for target in sorted(sass_targets(targets), key=lambda target: archs.order(target.arch)):
            build = compile_source(source, target, flags)
            ptx_texts[target.virtual] = build.ptx
            yield self._built(image, build)
        for target in targets:
            if target.is_ptx and target.virtual not in ptx_texts:
                ptx_texts[target.virtual] = compile_source(source, target, flags).ptx
        yield from (
            Job(Image("ptx", image.origin, Window.over(text)), None, self.pattern) for text in ptx_texts.values()
        )

    def _assembled(self, image: Image, arch: str | None) -> Iterator[Job]:
        """The SASS of PTX that the user named, if they named a target too."""
        if arch is None or archs.number(arch) < OLDEST_IN_WHEEL or not tools.find("ptxas"):
            self.notes.append("PTX is not what the GPU runs. With a compiler, --arch sm_90 shows its SASS beside it.")
            return
        for text in ptx.modules_in(ptx.text_of(image)):
            target = ptx.target_of(text)
            if not archs.ptx_runs_on(target, arch):
                raise InputError(f"{image.origin} is PTX for {target}, which {arch} cannot run. Give --arch {target}.")
            if target != archs.UNKNOWN and ptx.kernel_names(text, image.origin):
                yield self._built(image, assemble(text.encode(), archs.ptx_target(target, arch)))

    def _built(self, source: Image, build: Build) -> Job:
        self.compiles.append(Compile(source.origin, build.compiler, round(build.seconds, 2)))
        return Job(Image("cubin", source.origin, Window.over(build.cubin)), None, self.pattern, build)

    def _measure(self, jobs: list[Job]) -> list[Findings]:
        sizes = [len(job.image.stored) for job in jobs]
        workers = min(_MOST_WORKERS, len(os.sched_getaffinity(0)), len(jobs), sum(sizes) // _BYTES_FOR_A_WORKER)
        order = sorted(range(len(jobs)), key=lambda place: (jobs[place].image.kind != "ptx", -sizes[place]))
        dealt = [jobs[place] for place in order]
        answers: Iterator[tuple[int, Findings]] = enumerate(map(measure, dealt))
        if workers > 1:
            answers = spread(measure, dealt, Findings, workers)
        findings = {}
        for turn, found in answers:
            findings[order[turn]] = found
            if self.progress:  # the other workers are about as far as this one
                self.progress(min(len(findings) * max(workers, 1), len(jobs)), len(jobs), "")
        return [findings[place] for place in range(len(jobs))]

    def _nothing_in(self, origin: str, images: Sequence[Image], findings: list[Findings]) -> InputError:
        others = {image.arch for image in images if image.arch and not archs.matches(image.arch, self.arch)}
        if others := others.union(*(found.other_archs for found in findings)):
            held = ", ".join(sorted(others, key=archs.order))
            return InputError(f"{origin} holds no {self.arch} kernel. It has code for {held}.")
        kinds = [image.kind for image in images]
        if "unknown" in kinds:
            return InputError(f"{origin} has its code in a kind of fatbin entry that is not read. Give its cubins.")
        if "lto" in kinds:
            return InputError(f"{origin} holds only code for link-time optimisation. Give the linked program.")
        if kinds == ["resource log"]:
            what = findings[0].failure or f"{origin} is a build log"
            return InputError(f"{what}, and gives the figures of no kernel.")
        if kinds in (["ptx"], ["listing"]):
            return InputError(f"{origin} has a header but no function: it is cut short, or its source has no kernel.")
        if kinds:
            return InputError(f"{origin} holds no device code: it has no kernel, or only templates that nothing uses.")
        return NoDeviceCode(origin)
