"""How much one design may ask for. Memory and file sizes are the sandbox's."""

from msgspec import Struct

MAX_COMPLETION_BYTES = 256 << 10


class Limits(Struct, frozen=True):
    """The limits that the user can set."""

    cpu_seconds: float = 30.0
    # Count every mismatch, in place of stopping at the first.
    to_the_end: bool = False

    @property
    def compile_seconds(self) -> float:
        return max(self.cpu_seconds / 3, min(self.cpu_seconds, 10))

    @property
    def stall_seconds(self) -> float:
        return max(self.cpu_seconds / 30, 1)
