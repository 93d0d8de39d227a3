"""The errors that reach users. The message names the cause and the mend."""


class WarpcountError(Exception):
    """Anything that warpcount reports instead of a result."""

    exit_status = 2


class InputError(WarpcountError):
    """A file, an argument or a launch that cannot be used."""


class KernelFault(WarpcountError):
    """The kernel did something that stops it on a GPU too, or ran out of its instruction budget."""

    exit_status = 1

    def __init__(self, message: str, kind: str) -> None:
        super().__init__(message)
        self.kind = kind
        """One of: address, misaligned, instruction, stack, jump, trap, assert, deadlock, budget."""
        self.culprit: tuple[int, tuple[int, ...], tuple[int, ...]] | None = None
        """The instruction's index in its kernel, the block and the thread."""
        self.output = ""
        """What the kernel had printed."""
