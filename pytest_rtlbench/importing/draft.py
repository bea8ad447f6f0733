"""A problem folder in memory, as the import builds it up."""

from typing import Any, NamedTuple

import msgspec
import yaml
from msgspec.structs import replace

from pytest_rtlbench.config.catalog import ProblemSettings
from pytest_rtlbench.judging.harnesses.base import Testbench
from pytest_rtlbench.problems import DesignProblem
from pytest_rtlbench.records import TRACE
from pytest_rtlbench.simulators.installed import OWN_VERSIONS
from pytest_rtlbench.suites.own import own_problem
from pytest_rtlbench.verilog.parameters.declared import Values

_WHY = {
    "top": "The module, the file of its right answer, and what that uses.",
    "testbench": "The repository's own test.",
    "compare": "A design must pass that test, and the comparison with the reference too.",
    "env": "From the Makefile beside the cocotb test.",
    "parameters": "A design must pass with each set. They switch on code, or vary values.",
    "untested": "Not tested at a second value that shows, so logic that ignores one passes.",
    "clocks": "Found by running the reference. A reset has its active level.",
    "valid_when": "Taken from the ports' names: each output counts only while its signal is high.",
}


class Draft(NamedTuple):
    """A module with its files, by their paths in the folder, and what is known of its test."""

    verilog: dict[str, str]
    settings: ProblemSettings
    data: dict[str, bytes]
    # What tells its task ids from those of another module of the same name, such as "-v2".
    suffix: str = ""
    # The modules and packages that it names and the sources lack. It may never come to use them.
    missing: tuple[str, ...] = ()
    trace: str = ""

    @property
    def name(self) -> str:
        """The start of its task ids."""
        return f"{self.settings.top}{self.suffix}"

    @property
    def code(self) -> str:
        return self.verilog[self.settings.answer[0]]

    def with_settings(self, **changes: Any) -> "Draft":
        return self._replace(settings=replace(self.settings, **changes))

    def with_sets(self, sets: list[Values]) -> "Draft":
        return self.with_settings(parameters=() if sets == [{}] else tuple(sets))

    def problem(self) -> DesignProblem:
        return own_problem(self.settings.top or "", "", self.verilog, self.data, self.settings)

    def testbench(self) -> Testbench:
        """As a run will have it, so that the run finds what was learnt in the cache."""
        testbench = self.problem().testbench
        assert testbench
        return replace(testbench, translates=True, simulators=OWN_VERSIONS)

    def files(self, description: str, code: str | None = None) -> dict[str, bytes]:
        """`code` takes the place of the reference's text."""
        texts = self.verilog | {self.settings.answer[0]: code or self.code}
        texts |= {"description.md": description, "problem.yaml": _as_yaml(self.settings)}
        texts |= {TRACE: self.trace} if self.trace else {}
        return self.data | {name: text.encode() for name, text in texts.items()}


def _as_yaml(settings: ProblemSettings) -> str:
    stated, unset = msgspec.to_builtins(settings), msgspec.to_builtins(ProblemSettings())
    order = [
        "top",
        "answer",
        "given",
        "include",
        "defines",
        "tags",
        "testbench",
        "env",
        "compare",
        "parameters",
    ]
    text = ""
    for key in (key for key in dict.fromkeys([*order, *stated]) if stated[key] != unset[key]):
        value = list(stated[key]) if isinstance(stated[key], tuple) else stated[key]
        is_long = key in ("valid_when", "given", "top", "compare")
        text += f"\n# {_WHY[key]}\n" if key in _WHY else ""
        text += yaml.safe_dump(
            {key: value}, default_flow_style=False if is_long else None, sort_keys=False, width=100
        )
    return text.lstrip()
