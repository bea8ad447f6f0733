"""What a way of testing a design provides."""

from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from pytest_rtlbench.judging import messages
from pytest_rtlbench.records import Testbench, Verdict

if TYPE_CHECKING:
    from pytest_rtlbench.judging.icarus.simulator import Simulator
    from pytest_rtlbench.sandbox.process import ProcessResult


class Outcome(NamedTuple):
    """A simulation that came to its end, and what the design in it was able to do."""

    ran: "ProcessResult"
    design_can_print: bool
    design_can_end: bool


class Method(Protocol):
    """A way of testing a design, as the rest of the judge sees it."""

    testbench: Testbench
    # The time scale of files that set none. Icarus's own is one second.
    timescale: str = ""
    # Whether the simulation needs cocotb's test scheduler, which is slow to start.
    needs_scheduler: bool = False
    # Whether the testbench and the design alone decide a verdict, so that it can be saved.
    is_self_contained: bool = True
    # Whether it compiles and simulates with tools of its own, as a CVDP harness does.
    runs_by_itself: bool = False

    def failure(self, said: str, *, broke: bool) -> Verdict:
        """The verdict for messages that fail a design. `broke`: the tool reported failure."""
        return messages.failure(said, broke=broke)

    def fails_on(self, said: str) -> bool:
        """Whether these messages fail a design, though the compiler accepted it."""
        return bool(self.testbench.parameters) and "not found in" in said

    def harder_testbenches(self) -> list[Testbench]:
        """More stimulus for the deep check."""
        return []

    def is_long(self) -> bool:
        """Whether a simulation takes long enough that it should be started early."""
        return False


class Harness(Method, Protocol):
    """A method with a testbench: how to build a simulation around an answer, and read its end."""

    # Whether the testbench is compiled before the design.
    comes_first: bool = False
    # Whether the testbench can wait for ever on a wrong design, while time moves on.
    can_wait_for_ever: bool = False
    # Whether time moves in steps as regular as a clock's, which allows a cheaper watch on it.
    has_regular_steps: bool = False
    # The key of a report that says how much was tested, and the word for it. A pass needs as much
    # as the reference's run had.
    extent: tuple[str, str] | None = None
    # Whether a user wrote the test, so that it is tried on designs that are known to be wrong.
    is_users_own: bool = False

    def source(self) -> str:
        """The testbench's text as it is compiled, with whatever the harness adds to it."""
        return self.testbench.source

    def job(self, simulator: "Simulator") -> dict[str, Any]:
        """What the monitor is told: what to `watch`, and the `names` of the signals to read."""

    def collect(self, simulator: "Simulator") -> dict[str, Any]:
        """The report of a simulation in which the monitor sent none."""
        return {}

    def verdict(self, outcome: Outcome) -> Verdict:
        """Raises RejectedError for a design that cheats."""
