"""The two kinds of test item: a design to write, and a next line to predict."""

from msgspec import Struct

from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.judging.harnesses.base import Testbench
from pytest_rtlbench.records import Answer, File


class Gap(Struct, frozen=True):
    """A reference's text, cut around the lines that the model must write."""

    before: str
    code: str
    after: str

    def filled(self, code: str) -> str:
        return self.before + code + self.after


class _Problem(Struct, frozen=True):
    """What both kinds have."""

    task_id: str
    # What was asked, for reports: a description, or the last lines above the target.
    question: str


class DesignProblem(_Problem, frozen=True):
    """A design to write."""

    testbench: Testbench
    module: str = ""
    # The start of the module, where the model goes on from it.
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
    # What the reference does on some stimulus, and the parameters that have one value in its test.
    trace: str = ""
    untested: tuple[str, ...] = ()
    # The reference's file, where several problems are made of one and so rise and fall together.
    file: str | None = None
    # Topics, which are also pytest markers.
    tags: tuple[str, ...] = ()
    # What is known to be unfair about the problem, and the errata version that last changed it.
    known_fault: str | None = None
    repaired_in: int | None = None

    @property
    def reference(self) -> Answer | None:
        return self.testbench.reference

    @property
    def paths_to_write(self) -> tuple[str, ...]:
        """The files to write, where the test finds them by their paths."""
        return self.files_to_write if self.testbench.uses_paths else ()

    def required_reference(self) -> Answer:
        """The reference, for a use that cannot do without one."""
        if not self.reference:
            raise RtlbenchError(f"{self.task_id} has no reference: its solution is withheld")
        return self.reference


class LineProblem(_Problem, frozen=True):
    """A next line to predict."""

    target: str
    # The class of its context's length, such as 64k.
    level: str | None = None
    repo: str | None = None
    file: str | None = None
    tags: tuple[str, ...] = ()

    @property
    def reference(self) -> Answer:
        return Answer.of(self.target)

    def required_reference(self) -> Answer:
        return self.reference


Problem = DesignProblem | LineProblem


def level_of(problem: Problem) -> str | None:
    return problem.level if isinstance(problem, LineProblem) else None
