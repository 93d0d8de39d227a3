"""Compact handlers give way to optimised ones, and nothing else changes."""

from pathlib import Path

import numpy as np

import warpcount
from warpcount.engine.compile.jit import Jit
from warpcount.engine.link import program, warmup

CONTROL = Path(__file__).parents[1] / "hardware" / "cubins" / "control.cubin"


def test_many_brief_launches_warm_their_handlers(monkeypatch, tmp_path):
    monkeypatch.setenv("WARPCOUNT_CACHE", str(tmp_path))
    monkeypatch.setattr(warmup, "WARM", 2_000)
    fresh, optimised = Jit(), []
    original = fresh.optimised
    monkeypatch.setattr(fresh, "optimised", lambda symbol, source: optimised.append(symbol) or original(symbol, source))
    for module in (program, warmup):
        monkeypatch.setattr(module, "jit", lambda: fresh)
    kernel = warpcount.load(CONTROL).kernel("mandelbrot")

    def launch():
        image = np.zeros(16 * 8, "i4")
        return kernel.run(1, (16, 8), [image, 16, 8, 20]).instructions, image.tolist()

    first = launch()
    assert fresh.compact and not optimised
    assert all(launch() == first for _ in range(40))
    assert 0 < len(optimised) < len(fresh.compact)
    assert not any(fresh.handler(symbol, None) in fresh.compact for symbol in optimised)
