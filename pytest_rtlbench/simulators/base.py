"""What a simulator provides: it preprocesses, compiles and runs, each in a sandbox.

Each step has three outcomes. It gives its result; or it has evidence against the design, which is a
DesignError or a run's `failure`; or it raises ToolError, which says nothing about the design.
"""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple, Protocol

from msgspec import Struct

from pytest_rtlbench.records import Answer, Verdict
from pytest_rtlbench.simulators.messages import Rules

# By name, each port's direction and width.
Ports = dict[str, tuple[str, int]]


class Installation(Struct, frozen=True):
    """A simulator's folder of programs on this machine, and its version."""

    bin: str
    version: str

    @property
    def major(self) -> str:
        return self.version.partition(".")[0]


class DesignError(Exception):
    """The end of a design's test, with the verdict that a tool has given evidence for."""

    def __init__(self, verdict: Verdict) -> None:
        self.verdict = verdict


class RejectedError(DesignError):
    """The refusal of a design that does what no honest answer needs."""

    def __init__(self, message: str) -> None:
        super().__init__(Verdict("rejected", message))


class Source(NamedTuple):
    """Preprocessed text, whose lines are marked with their files, and the warnings on it."""

    text: str
    warnings: str = ""


class Instance(Protocol):
    """A module's instance in a compiled program."""

    @property
    def ports(self) -> Ports: ...

    @property
    def parameters(self) -> list[str]:
        """Those that its parent can set."""

    @property
    def signals(self) -> Mapping[str, object]:
        """Its nets and variables by name. An unpacked array is neither."""


class Program(Protocol):
    """A compiled design, with its testbench if it has one."""

    warnings: str

    def instance_of(self, module: str) -> Instance | None: ...

    @property
    def design_ports(self) -> dict[str, Ports]:
        """For each outermost instance of the design, by its path."""

    @property
    def design_has_calls(self) -> bool:
        """Whether the design calls any system task or function, and so may print."""

    @property
    def design_can_end(self) -> bool:
        """Whether the design has a call that ends the simulation."""

    @property
    def given_files(self) -> Mapping[str, bytes] | None:
        """The files that its design can read, if it was checked and has a call that reads."""

    @property
    def precision(self) -> int:
        """The power of ten of the seconds that one tick stands for."""

    @property
    def longest_unit(self) -> int:
        """The same for the longest `#1` of any module."""

    @property
    def testbench_unit(self) -> int:
        """The same for the testbench's `#1`."""

    def silenced(self, ends_with: str | None = "") -> "Program":
        """A copy whose design prints only `ends_with`, as it ends the run. With None it cannot."""


class Watch(NamedTuple):
    """What is read from inside a simulation, into its report. No design can forge that.

    - "end": the simulated `seconds`, when it ends.
    - "flag": those, and whether the signal that is named under `passed` has risen.
    - "counters": VerilogEval's `errors` and `clocks`, and the last values of `signals`.
    - "cocotb": as `results`, the XML of the tests that `environment` names.
    """

    kind: Literal["end", "flag", "counters", "cocotb"] = "end"
    # The testbench's top module, in which `names` and `signals` are looked up.
    top: str = ""
    names: Mapping[str, str] = {}
    signals: Sequence[str] = ()
    environment: Mapping[str, str] = {}
    # Where time moves as regularly as a clock, a look every so many ticks is quicker.
    coarse_ticks: int = 0
    # Whether "counters" runs on past the first error, and gives the values of all samples.
    whole_history: bool = False


class Run(NamedTuple):
    """One simulation."""

    stdout: str
    stderr: str
    report: dict[str, Any]
    # The files that it was to write. One that it did not write is empty.
    outputs: dict[str, bytes]
    # The verdict, if it did not come to its end.
    failure: Verdict | None

    def finished(self) -> "Run":
        """Return this run, or raise DesignError if it did not come to its end."""
        if self.failure:
            raise DesignError(self.failure)
        return self


class Simulator(Protocol):
    """A simulator. Threads may share it, and no step sees the files of another."""

    # A suffix that no design can guess, for the names that designs must not use.
    secret: str

    def preprocess(self, design: Answer) -> Source:
        """Preprocess a design by itself. One that includes a file that it lacks is rejected."""

    def preprocess_beside(
        self, design: Answer, testbench: str, alone: Source, *, first: bool
    ) -> Source:
        """Preprocess a design in one go with a testbench, as upstream does, and give the design.

        `first` puts the design first. It must leave the testbench as that is `alone`.
        """

    def preprocess_testbench(self, text: str, context: Answer | None = None) -> Source:
        """Preprocess a testbench, with the macros that the files of `context` define."""

    def as_testbench(self, text: str) -> str:
        """Mark text of our own, which has no macros, as the testbench's."""

    def expand(self, design: Answer) -> str:
        """Give a design as one text with no macros or marks, for another reader."""

    def compile(
        self,
        source: Source,
        tops: Sequence[str],
        rules: Rules,
        parameters: Mapping[str, str] = {},
        *,
        checks_calls: bool = True,
        files_are_open: bool = False,
        given_files: Mapping[str, bytes] | None = None,
    ) -> Program:
        """Compile a text. `parameters` are those of the first top module.

        With `checks_calls`, a design is refused if it uses files or an unknown system task. It may
        print to a file, which it cannot have opened, unless the testbench's `files_are_open`. If
        there are `given_files`, even none, it may read files, and will find only those.
        """

    def starting_at_zero(self, program: Program) -> Program:
        """A copy in which each register's bits are 0 at first, where they would be x."""

    def without_first_values(self, program: Program) -> Program:
        """A copy in which each register is x at first, whatever value the design gives it."""

    def run(
        self,
        program: Program,
        watch: Watch = ...,
        *,
        files: Mapping[str, bytes] = {},
        outputs: Sequence[str] = (),
        until: float = 0,
    ) -> Run:
        """Simulate in a folder with only these `files`, for at most `until` simulated seconds."""

    def close(self) -> None:
        """End its processes. A thread that is using one gets an error."""
