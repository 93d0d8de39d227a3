"""Compiles the runtime and the stand-in libraries with the system's C compiler. CC and CFLAGS are honoured."""

import os
import platform
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from build_native import standins
from build_native.header import header
from warpcount.native.library import PACKAGE, sources_digest

_NATIVE = PACKAGE / "native"
_COMMON = ["-std=gnu11", "-D_GNU_SOURCE", "-shared", "-fPIC", "-g1", "-Wall", "-Wextra", "-Wno-unused-parameter"]
# The optimiser must be on, since it makes the calls from one op to the next into jumps.
_RUNTIME = [
    "-O2",
    "-ftree-vectorize",
    "-fwrapv",
    "-fno-strict-aliasing",
    "-fvisibility=hidden",
    "-fno-semantic-interposition",
]
_TUNINGS = {"baseline": [], "avx2": ["-mavx2", "-mbmi", "-mbmi2", "-mf16c", "-mpopcnt"]}
_AVX512 = ["-mavx512f", "-mavx512bw", "-mavx512dq", "-mavx512vl"]


def build(target: Path, runtime_flags: Sequence[str] = ()) -> list[Path]:
    """Gives the libraries, each of which replaces its namesake in `target` at once."""
    compiler = shlex.split(os.environ.get("CC") or "cc")
    if not shutil.which(compiler[0]):
        raise SystemExit(f"warpcount needs a C compiler to install, and {compiler[0]} was not found. Install gcc.")
    target.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target) as scratch:
        jobs = _jobs(Path(scratch), runtime_flags)

        def compile_one(name: str) -> Path:
            flags = [*shlex.split(os.environ.get("CFLAGS", "")), *_COMMON, "-I."]
            subprocess.run([*compiler, *flags, *jobs[name], "-o", name], cwd=scratch, check=True)
            return Path(scratch, name).replace(target / name)

        with ThreadPoolExecutor() as pool:
            return list(pool.map(compile_one, jobs))


def _jobs(scratch: Path, runtime_flags: Sequence[str]) -> dict[str, list[str]]:
    """Writes the generated sources, and gives the compiler's arguments for each library."""
    (scratch / "layout.h").write_text(header())
    # One translation unit, so that small functions are inlined across files.
    sources = sorted([*_NATIVE.glob("runtime/*.c"), *_NATIVE.glob("models/*.c")])
    sources += sorted(_NATIVE.glob("checks/*.c"))
    (scratch / "runtime.c").write_text("".join(f'#include "{source}"\n' for source in sources))
    runtime = [*_RUNTIME, *runtime_flags, f'-DSOURCES_DIGEST="{sources_digest()}"', "runtime.c", "-lm"]
    tunings = _TUNINGS if platform.machine() == "x86_64" else {"baseline": []}
    jobs = {f"runtime-{name}.so": [*flags, *runtime] for name, flags in tunings.items()}
    if "avx2" in tunings:
        jobs["tensor-avx512.so"] = [*_AVX512, *_RUNTIME, *runtime_flags, str(_NATIVE / "runtime/tensor.c"), "-lm"]
    jobs["timing.so"] = [*_RUNTIME, *runtime_flags, str(_NATIVE / "timing/sm.c"), "-lm"]
    return jobs | standins.jobs(scratch)
