"""Lays out NVIDIA's wheels as an ordinary CUDA toolkit, for build systems.

nvcc looks for its libraries in `lib64` and links `libcudart.so`. The wheels have only `lib` and `libcudart.so.13`.
"""

import os
import uuid
from collections.abc import Iterable
from pathlib import Path

from warpcount.errors import InputError
from warpcount.toolchain.tools import in_wheel


def lay_out_toolkit(folder: Path, stubs: Iterable[Path]) -> Path:
    """Fills the folder with links, and gives its nvcc. `stubs` are the driver's libraries, to link against."""
    nvcc = next(in_wheel("nvcc"), None)
    if nvcc is None:
        raise InputError("The nvcc extra is not installed. Run `pip install 'warpcount[nvcc]'`.")
    wheels = nvcc.path.parents[1]
    # nvcc finds the rest from the folder that it was called in, so `bin` cannot itself be a link.
    links = {f"bin/{path.name}": path for path in (wheels / "bin").iterdir()}
    links |= {name: wheels / name for name in ("include", "nvvm", "lib")}
    for path in sorted((wheels / "lib").iterdir(), reverse=True):
        stem, is_versioned, _ = path.name.partition(".so.")
        links |= {f"lib64/{name}": path for name in (path.name, *[f"{stem}.so"] * bool(is_versioned))}
    links |= {f"lib64/stubs/{path.name}": path for path in stubs}
    for name in links:
        if os.path.lexists(folder / name) and not (folder / name).is_symlink():
            raise InputError(f"{folder / name} is in the way. Give a folder that is new or empty.")
    for name, target in links.items():
        _link(folder / name, target)
    return (folder / "bin/nvcc").absolute()


def _link(path: Path, target: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    draft.symlink_to(target)
    draft.replace(path)
