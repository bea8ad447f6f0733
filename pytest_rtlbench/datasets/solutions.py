"""Finding the rows of training data that solve a problem, by simulating their modules."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple

from pytest_rtlbench.errors import FatalError, RtlbenchError
from pytest_rtlbench.judging.harnesses.rtllm import RtllmTestbench
from pytest_rtlbench.judging.judge import Judge
from pytest_rtlbench.judging.tasks import Task, judge_task
from pytest_rtlbench.problems import DesignProblem
from pytest_rtlbench.records import Answer, Key
from pytest_rtlbench.suites.base import Suite
from pytest_rtlbench.support.machine import cores
from pytest_rtlbench.support.text import digest
from pytest_rtlbench.verilog.layout import blanked

# slang is exact, but too slow for every row. These only choose what to simulate.
_MODULE = re.compile(
    r"\bmodule\s+(?P<name>\w+)\s*(?:#\s*\((?:[^()]|\((?:[^()]|\([^()]*\))*\))*+\)\s*)?"
    r"\((?P<ports>[^;]*)\)\s*;(?:(?!\bmodule\b(?![^\n]*\bendmodule))[\s\S])*?\bendmodule\b"
)
# A pattern of files in prose, such as src/*.v, starts no comment.
_COMMENT = re.compile(r"//[^\n]*|/\*(?![.*]\w|\*/\*).{0,20000}?\*/", re.DOTALL)
_KEYWORD = re.compile(r"\bmodule\b")
_RANGE = re.compile(r"\[[^\]]*\]")
_NUMBERS = re.compile(r"\[\s*(\d{1,9})\s*:\s*(\d{1,9})\s*\]")
_DIRECTION = re.compile(r"\b(input|output|inout)\b")
_PORT_NAME = re.compile(r"(\w+)\s*(?:=.*)?$", re.DOTALL)
_NAME = re.compile(r"(?<!['\w])[A-Za-z_]\w*")
_MACRO = re.compile(r"^[ \t]*`define\b.*", re.MULTILINE)
# No answer to a benchmark's problem is longer.
_MOST_CHARACTERS = 64 << 10

# By name, a port's direction and width. None stands for what the header does not show.
_Ports = dict[str, tuple[str | None, int | None]]


class _Target(NamedTuple):
    """A problem, and what a module must have to be tried on it."""

    key: Key
    problem: DesignProblem
    ports: _Ports
    # The ports that the reference's own body names.
    used: frozenset[str]
    # The same for problems that differ only in their descriptions.
    test: str


class Solutions:
    """A search for solutions. It simulates each design once, as training data repeats itself."""

    def __init__(self, suites: Iterable[Suite], judge: Judge) -> None:
        self._judge = judge
        self._by_ports: dict[frozenset[str], list[_Target]] = defaultdict(list)
        self._with_headers: list[_Target] = []
        self._solves: dict[tuple[str, str], bool] = {}
        self._suites = {suite.name: suite for suite in suites if suite.has_designs}
        for target in (each for suite in self._suites.values() for each in _targets(suite)):
            self._by_ports[frozenset(target.ports)].append(target)
            self._with_headers += [target] if target.problem.header else []

    def solved_by(self, rows: list[list[str]]) -> list[dict[Key, str]]:
        """For each row, given as its texts, the problems that it solves and the code that does."""
        tries = [[each for text in texts for each in self._tries(text)] for texts in rows]
        named = [[((t.test, digest(a.source.split())), t, a) for t, a in row] for row in tries]
        new = {name: pair for row in named for name, *pair in row if name not in self._solves}
        if new:
            with ThreadPoolExecutor(cores()) as threads:
                results = threads.map(lambda pair: self._passes(*pair), new.values())
                self._solves.update(zip(new, results, strict=True))
        return [{t.key: a.code for name, t, a in row if self._solves[name]} for row in named]

    def _tries(self, text: str) -> Iterator[tuple[_Target, Answer]]:
        if not self._by_ports or "endmodule" not in text:
            return
        code = _COMMENT.sub(" ", text)
        found = [each for each in _modules_in(code) if len(each[0]) < _MOST_CHARACTERS]
        for module in found:
            ports = _ports(module["ports"])
            for target in self._by_ports.get(frozenset(ports), ()):
                if _could_be(ports, target.ports):
                    yield target, _as_an_answer(module, found, code, target.problem)
        # The rest of a module, as VerilogEval's own samples are saved.
        body = code[: code.find("endmodule")].rpartition("```")[2] + "endmodule\n"
        if "module" not in body.removesuffix("endmodule\n") and len(body) < _MOST_CHARACTERS:
            names = set(_NAME.findall(body))
            for target in (each for each in self._with_headers if each.used <= names):
                yield target, Answer.of(body, target.problem.header)

    def _passes(self, target: _Target, answer: Answer) -> bool:
        name, task_id = target.key
        try:
            problem = self._suites[name].prepared_design(task_id)
            # Several of RTLLM's testbenches pass any module that has the ports.
            checks = ("deep",) if isinstance(problem.testbench, RtllmTestbench) else ()
            (verdict,) = judge_task(self._judge, Task(problem, [answer], checks)).verdicts
        except FatalError:
            raise
        except RtlbenchError:
            # No design can be scored on a broken problem, so none can leak.
            return False
        return verdict.passed and all(finding.passed for finding in verdict.findings.values())


def _modules_in(code: str) -> Iterator[re.Match[str]]:
    """Prose can read like a header, as "the module adder (below)" does, up to the real one."""
    start = 0
    while found := _MODULE.search(code, start):
        inner = list(_KEYWORD.finditer(code, found.start("name"), found.end("ports")))
        start = inner[-1].start() if inner else found.end()
        if not inner:
            yield found


def _targets(suite: Suite) -> Iterator[_Target]:
    for problem in suite.designs():
        task_id = problem.task_id
        if suite.has_rows:
            with suppress(RtlbenchError):
                problem = suite.prepared_design(task_id)
        if not (reference := problem.reference):
            continue
        test = digest(suite.name if suite.is_users_own else "", task_id, problem.testbench.verilog)
        for module in _MODULE.finditer(blanked(f"{reference.header}\n{reference.code}")):
            if module["name"] == problem.module:
                ports = _ports(module["ports"])
                used = ports.keys() & set(_NAME.findall(module.string[module.end("ports") :]))
                yield _Target((suite.name, task_id), problem, ports, frozenset(used or ports), test)


def _ports(header: str) -> _Ports:
    ports: _Ports = {}
    direction, width = None, None
    for part in header.split(","):
        if stated := _DIRECTION.search(part):
            direction, ranges = stated[1], _RANGE.findall(part)
            numbers = _NUMBERS.fullmatch(ranges[0]) if len(ranges) == 1 else None
            is_plain = set(part.split()[:-1]) <= {direction, "wire", "reg", "logic"}
            width = abs(int(numbers[1]) - int(numbers[2])) + 1 if numbers else None
            width = 1 if is_plain and not ranges else width
        if name := _PORT_NAME.search(_RANGE.sub(" ", part).strip()[-200:]):
            ports[name[1]] = direction, width
    return ports


def _could_be(ports: _Ports, wanted: _Ports) -> bool:
    facts = (pair for name in wanted for pair in zip(ports[name], wanted[name], strict=True))
    return all(own is None or other is None or own == other for own, other in facts)


def _as_an_answer(
    top: re.Match[str], others: list[re.Match[str]], code: str, problem: DesignProblem
) -> Answer:
    """The module under the problem's name, with the macros and the modules that it uses."""
    given = problem.required_reference()
    texts, taken = [top[0]], {top["name"]}
    taken |= {each["name"] for file in given.given for each in _MODULE.finditer(file.text)}
    for text in texts:
        for other in others:
            if other["name"] not in taken and re.search(rf"\b{other['name']}\b", text):
                taken.add(other["name"])
                texts.append(other[0])
    # A helper may have the problem's name, so that moves out of the way.
    if top["name"] != problem.module:
        texts = [re.sub(rf"\b{re.escape(problem.module)}\b", r"\g<0>_part", t) for t in texts]
        texts[0] = re.sub(r"\s+\w+", f" {problem.module}", texts[0], count=1)
    macros = _MACRO.findall(code) if any("`" in text for text in texts) else []
    return given.with_code("\n".join([*macros, *texts]) + "\n")
