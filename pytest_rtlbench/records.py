"""The plain records that join the steps: Problem -> Prompt -> Reply -> Answer -> Verdict."""

from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from pytest_rtlbench.errors import RtlbenchError

# A suite's name and a task id.
Key = tuple[str, str]
# What to do about a problem's reference before its samples are judged.
# "trust": nothing. "try": say whether it passes. "must pass": the problem is broken if it fails.
ReferenceCheck = Literal["trust", "try", "must pass"]
VerdictName = Literal[
    "pass", "mismatch", "syntax_error", "compile_error", "no_code", "timeout", "rejected"
]
# The files of a model's own code, and of the header that a prompt gave it to go on from.
DESIGN, HEADER = "design.sv", "header.sv"
# The file in a problem's folder that `rtlbench audit --strengthen` writes.
STORED_STIMULUS = "rtlbench-stimulus.txt"
# The cause of a failure that is no fault of the code.
SIMULATOR_LIMIT = "simulator limit"


class File(Struct, frozen=True, array_like=True):
    """A file's name and its text."""

    name: str
    text: str


class Origin(Struct, frozen=True, array_like=True):
    """The origin of a joined text's lines: from `start` on, those of a file from its `line` on."""

    start: int
    name: str
    line: int


class Answer(Struct, frozen=True):
    """A design's files, by their roles. A predicted line is one written file too."""

    # What the model itself wrote.
    written: tuple[File, ...]
    # The files that the problem supplies, and the start of the module that the prompt gave.
    given: tuple[File, ...] = ()
    header: str = ""
    # Whether the token limit cut it.
    truncated: bool = False
    # The files that the others may `include. They are not compiled by themselves.
    includes: tuple[File, ...] = ()

    @classmethod
    def of(cls, code: str, header: str = "", given: tuple[File, ...] = ()) -> "Answer":
        """An answer in which the model wrote one file."""
        return cls((File(DESIGN, code),), given, header)

    def with_code(self, code: str) -> "Answer":
        """Another answer among the same given and included files."""
        return Answer((File(DESIGN, code),), self.given, includes=self.includes)

    @property
    def code(self) -> str:
        """The written files as one text."""
        return "\n".join(file.text for file in self.written)

    @property
    def files(self) -> tuple[File, ...]:
        """All the files, in the order in which they are compiled."""
        return (*self.given, File(HEADER, self.header), *self.written)

    @property
    def source(self) -> str:
        """All the files as one text."""
        return "\n".join(file.text for file in self.files if file.text)


class Stimulus(Struct, frozen=True):
    """The rules for a generated comparison or a proof: what it may drive and must compare."""

    # None: they are found in the reference. A reset has its active level.
    clocks: tuple[str, ...] | None = None
    resets: dict[str, int] | None = None
    # A Verilog expression over the ports. Other stimulus is not driven.
    legal: str = ""
    # For an output that does not always count, an expression over the ports that says when it does.
    valid_when: dict[str, str] = {}
    # Half periods of the clock, of random stimulus.
    steps: int = 4000
    # Whether stimulus is searched for too, and the text of what `audit --strengthen` has found.
    searches: bool = True
    stored: str = ""
    # The inputs that keep each value for at least two cycles.
    slow: tuple[str, ...] = ()
    # Whether a design's registers start at 0, where the description gives them no reset or value.
    starts_at_zero: bool = False
    # Whether inputs change, and outputs are compared, only once in a cycle and outside reset.
    once_a_cycle: bool = False
    # False where the description allows other outputs than the reference's. They must only be
    # driven.
    exact: bool = True
    # Each input's bits at each step, to be driven in place of random ones.
    trace: tuple[dict[str, str], ...] = ()


class Testbench(Struct, frozen=True):
    """All that is needed to test designs for one problem."""

    # The name of a way of testing, in judging/harnesses.
    harness: str
    source: str
    top: str
    # None where the benchmark withholds its solutions.
    reference: Answer | None
    # Data and test modules that the simulation finds in its folder.
    files: dict[str, bytes] = {}
    test_modules: tuple[str, ...] = ()
    seed: int = 1
    # The design's top module. `top` is that of the whole simulation.
    design_top: str = ""
    # The tests run once for each of these sets. `parameters` is the set of one such run.
    parameter_sets: tuple[dict[str, str], ...] = ()
    parameters: dict[str, str] = {}
    pass_text: str = ""
    stimulus: Stimulus = Stimulus()
    # Whether the prompt shows the reference's header, so that a design must have just its ports.
    fixes_ports: bool = False
    # What the model must write besides `design_top`.
    written_names: tuple[str, ...] = ()
    # The files that it must write, where a harness compiles them by their paths.
    paths_to_write: tuple[str, ...] = ()
    # The variables that cocotb tests find in their environment.
    environment: dict[str, str] = {}
    # Where the lines of `source` come from, in a user's own problem.
    origins: tuple[Origin, ...] = ()
    # Whether legal code that Icarus refuses is translated. `original` is the reference before that.
    translates: bool = False
    original: Answer | None = None

    def variants(self) -> list["Testbench"]:
        """One testbench for each set of parameters."""
        return [
            replace(self, parameter_sets=(), parameters=each) for each in self.parameter_sets
        ] or [self]

    def generated(self) -> "Testbench":
        """A generated comparison with the reference, in place of this testbench."""
        return replace(self, harness="generated", source="", top="", test_modules=())


class Gap(Struct, frozen=True):
    """A reference's text, cut around the lines that the model must write."""

    before: str
    code: str
    after: str

    def filled(self, code: str) -> str:
        return self.before + code + self.after


class Problem(Struct, frozen=True):
    """One test item: a design to write, or a next line to predict."""

    task_id: str
    # What was asked, for reports: a description, or the last lines above the target.
    question: str = ""
    # For a design:
    testbench: Testbench | None = None
    module: str = ""
    header: str = ""
    # The module's header, where the prompt shows it and the model writes it again.
    interface: str = ""
    # The files that are compiled before every answer.
    given: tuple[File, ...] = ()
    # The files that the model sees and does not write, and its own where there are several.
    shown_files: tuple[File, ...] = ()
    files_to_write: tuple[str, ...] = ()
    # The modules and packages that those several files must define.
    names_to_write: tuple[str, ...] = ()
    gap: Gap | None = None
    # For a next line:
    target: str = ""
    level: str | None = None
    repo: str | None = None
    file: str | None = None
    # Topics, which are also pytest markers.
    tags: tuple[str, ...] = ()
    # What is known to be unfair about the problem, and the errata version that last changed it.
    known_fault: str | None = None
    repaired_in: int | None = None

    @property
    def reference(self) -> Answer | None:
        return self.testbench.reference if self.testbench else Answer.of(self.target)

    def required_reference(self) -> Answer:
        """The reference, for a use that cannot do without one."""
        if not self.reference:
            raise RtlbenchError(f"{self.task_id} has no reference: its solution is withheld")
        return self.reference


class Prompt(Struct, frozen=True):
    """A prompt for a model. `tokens` is set where its own tokenizer counted them."""

    text: str
    system: str = ""
    tokens: int | None = None
    # Whether a part was left out, to fit the model's context.
    is_cut: bool = False


class Turn(Struct, frozen=True):
    """A reply that did not compile, and what the model was told about it."""

    response: str
    feedback: str


class Reply(Struct, frozen=True):
    """A model's reply for one sample."""

    text: str
    # False for saved code that is judged as it stands.
    raw: bool = True
    finish_reason: str | None = None
    reasoning: str | None = None
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    seed: int | None = None
    earlier: tuple[Turn, ...] = ()
    # What an agent did on its way, as text or in any form that JSON has.
    transcript: Any = None


class Served(Struct, frozen=True, omit_defaults=True):
    """What a server says of the model that answers. Whatever it does not say is empty."""

    # As it lists the model, which need not be the name that was asked for.
    name: str = ""
    # Where it has loaded the weights from.
    path: str = ""
    # Some servers give the time when the model was made, and others the time of the question.
    created: int = 0
    # Changes whenever the server is started.
    process: str = ""


class Waveform(Struct, frozen=True):
    """Signals at the testbench's comparisons around the first failure, in binary."""

    time: int
    failed_at: int
    signals: dict[str, list[str]]


class Assessment(Struct, frozen=True, omit_defaults=True):
    """An assessment of a problem's test: whether it can be trusted."""

    # Why a pass cannot be trusted, and what to do about it. Empty if nothing was found.
    weak: str = ""
    # Whether a module with no logic passes.
    empty_passes: bool = False
    # The clocks and resets that a generated comparison drives, in words.
    controls: str = ""


class Finding(Struct, frozen=True, omit_defaults=True):
    """A further check's finding on a sample that passed the official one."""

    passed: bool
    message: str = ""
    waveform: Waveform | None = None
    # The check's own fields of a row in samples.jsonl.
    facts: dict[str, Any] = {}


class Verdict(Struct, frozen=True, omit_defaults=True):
    """The verdict on one sample. `message` says why, in words for a person."""

    verdict: VerdictName
    message: str = ""
    # Upstream's class of the failure.
    kind: str | None = None
    # A short fixed phrase for why it failed, where that is known.
    cause: str | None = None
    es: int | None = None
    waveform: Waveform | None = None
    # Mismatches and comparisons, where the testbench was run to its end.
    counts: tuple[int, int] | None = None
    # By the name of each further check.
    findings: dict[str, Finding] = {}
    # Whether a translation was simulated in the design's place.
    translated: bool = False

    @property
    def passed(self) -> bool:
        return self.verdict == "pass"
