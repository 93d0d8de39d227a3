"""How the stand-in describes the thread that makes a call."""

from enum import IntEnum

LONGEST_ORIGIN = 32 << 10
LONGEST_ORIGIN_NAME = 1024
COMMAND_DIGEST_FACTOR = 16_777_619


class OriginPart(IntEnum):
    PUSHED_RANGE = 0  # with its serial number, domain and name
    STARTED_RANGE = 1
    LINE = 2  # with its number, file and function
    WORKER = 3  # a thread that Python did not start, in a Python program
    UNKNOWN_PYTHON = 4  # with its version
    OVERFLOW = 5  # the other ranges did not fit
    NAMED_TEST = 6  # with the value of WARPCOUNT_TEST
    RUNNERS_TEST = 7  # with ctest's mark and pytest's current test
