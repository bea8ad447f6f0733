"""Finding which modules' problems give away which others, by the measures of `rtlbench overlap`."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, cast

from pytest_rtlbench.config.catalog import SuiteEntry
from pytest_rtlbench.datasets.overlap import Leak, Unknown, code_in, overlap_in, telling_code
from pytest_rtlbench.datasets.training_data import TrainingRow
from pytest_rtlbench.importing.output import SuiteFolder
from pytest_rtlbench.judging.judge import Judge
from pytest_rtlbench.problems import DesignProblem
from pytest_rtlbench.records import Key
from pytest_rtlbench.suites.base import Style, Suite
from pytest_rtlbench.suites.designs import DesignSuite
from pytest_rtlbench.suites.folders import Folders
from pytest_rtlbench.verilog.comments import comments_in
from pytest_rtlbench.verilog.modules import module_names
from pytest_rtlbench.verilog.processes import pieces_of

_ENTRY = SuiteEntry(kind="folders", path=".")
# Less than `overlap` asks for, since keeping two relatives together costs little.
_LEAST_SHARE = 0.6


class Posed(NamedTuple):
    """A problem as it stands in its folder, edits included."""

    # The name of the test suite that it is in, or would be in.
    suite: str
    module: str
    problem: DesignProblem
    # Its prompt and its answer.
    texts: list[str]


class _Chosen(DesignSuite):
    """A test suite as it would be, before any folder has moved."""

    def __init__(self, name: str, problems: list[DesignProblem]) -> None:
        self._chosen = problems
        super().__init__(name, _ENTRY, Path(), is_own=True)

    def read(self) -> list[DesignProblem]:
        return self._chosen


def posed_in(folder: SuiteFolder, suite: str) -> Iterator[Posed]:
    """Yield the problems that can be read. One of a person's own has its path for a module."""
    if not any(folder.path.glob("*/description.md")):
        return
    opened, modules = Folders(suite, _ENTRY, folder.path, is_own=True), folder.problems
    for problem in opened.designs():
        if problem.module:
            module = modules.get(problem.task_id, str(folder.path / problem.task_id))
            texts = [opened.prompt(problem, Style()).text, opened.ideal_reply(problem)]
            yield Posed(suite, module, problem, texts)


class Leaks:
    """What is known of who shows whom. It starts with all that needs no simulation."""

    def __init__(self, problems: list[Posed]) -> None:
        self._problems = problems
        self.shown_by: dict[str, set[str]] = defaultdict(set)
        # A given module may be too short to be found by its code.
        by_top = defaultdict(set)
        for each in problems:
            by_top[each.problem.module].add(each.module)
        for each in problems:
            for top in (top for file in each.problem.given for top in module_names(file.text)):
                for module in by_top[top] - {each.module}:
                    self.shown_by[module].add(each.module)
        codes: dict[Key, str] = {}
        for each in problems:
            # Any piece may become a gap in another import, which has to keep the same sides.
            code = each.problem.required_reference().code
            pieces = [code[piece.start : piece.end] for piece in pieces_of(code)]
            codes |= {(each.module, text): text for text in [telling_code(each.problem), *pieces]}
        for leak in code_in(self._rows({each.module for each in problems}), codes, _LEAST_SHARE):
            if leak.suite != leak.file:
                self.shown_by[leak.suite].add(leak.file)

    def learn(self, training: set[str], test: set[str], judge: Judge) -> bool:
        """Search one choice of sides as `overlap` would, and return whether that found news."""
        chosen = defaultdict(list)
        for each in self._problems:
            if each.module in test:
                chosen[each.suite].append(each.problem)
        suites = [cast(Suite, _Chosen(name, problems)) for name, problems in chosen.items()]
        # A search with no result counts too, since `overlap` could not call its row clean.
        finds: list[Leak | Unknown] = []
        leaks = list(overlap_in(self._rows(training), suites, judge, finds.append))
        modules = {(each.suite, each.problem.task_id): each.module for each in self._problems}
        is_news = False
        for find in finds + leaks:
            others = self.shown_by[modules[find.suite, find.task_id]]
            is_news |= find.file not in others
            others.add(find.file)
        return is_news

    def _rows(self, modules: set[str]) -> Iterator[TrainingRow]:
        """Yield what `export` would write, with the module in the place of the file's name."""
        rows = {}
        for each in self._problems:
            if each.module in modules:
                # A model that is trained on a gap sees the whole module, though in two parts.
                given = [file.text for file in each.problem.shown_files]
                files = [*given, each.problem.required_reference().code]
                # A model reads code that is commented out too.
                comments = [
                    re.sub(r"/[/*]|\*/", " ", c) for text in files for c in comments_in(text)
                ]
                for texts in (each.texts, files, comments):
                    rows[each.module, "\n".join(texts)] = texts
        for (module, text), texts in rows.items():
            yield TrainingRow(module, 0, texts, text)
