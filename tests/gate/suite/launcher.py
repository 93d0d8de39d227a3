"""Launches one kernel through the driver API. The number of blocks tells the launches apart."""

import ctypes
import functools
import sys

PTX = b".version 8.0\n.target sm_90\n.address_size 64\n.entry idle() { ret; }"


@functools.cache
def load():
    driver = ctypes.CDLL("libcuda.so.1")
    context, module, kernel = (ctypes.c_void_p() for _ in range(3))
    assert not driver.cuInit(0)
    assert not driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
    assert not driver.cuCtxSetCurrent(context)
    assert not driver.cuModuleLoadData(ctypes.byref(module), PTX)
    assert not driver.cuModuleGetFunction(ctypes.byref(kernel), module, b"idle")
    return driver, kernel


def launch(blocks):
    driver, kernel = load()
    assert not driver.cuLaunchKernel(kernel, blocks, 1, 1, 32, 1, 1, 0, None, None, None)
    assert not driver.cuCtxSynchronize()


if __name__ == "__main__":
    launch(int(sys.argv[1]))
