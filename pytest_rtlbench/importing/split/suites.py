"""The folders of split suites, and moving each module's problems into the right one."""

from collections import Counter
from pathlib import Path
from typing import NamedTuple

from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.importing.output import MANIFEST, Side, SuiteFolder
from pytest_rtlbench.importing.split.leaks import Leaks, Posed, posed_in
from pytest_rtlbench.importing.split.sides import modules_to_test
from pytest_rtlbench.judging.judge import Judge
from pytest_rtlbench.support.text import some

# No suite can have a dot in its name, so the second is never someone else's folder.
TRAIN, ASIDE = "_train", ".aside"


class SplitSuite(NamedTuple):
    """A test suite with its training suite."""

    test: SuiteFolder
    train: SuiteFolder
    # It is no suite. New problems wait here for their side, and those that fit neither stay.
    aside: SuiteFolder

    @classmethod
    def at(cls, out: Path, name: str) -> "SplitSuite":
        suite = cls(*(SuiteFolder(out, name + ending) for ending in ("", TRAIN, ASIDE)))
        if not all(suite.train.sides.values()):
            raise RtlbenchError(
                f"{suite.train.path} is a suite of its own, so choose another --name for --split"
            )
        return suite

    @property
    def name(self) -> str:
        return self.test.path.name

    def home_of(self, module: str) -> SuiteFolder:
        """Return the folder that has a module's problems, which a stopped move may have parted."""
        homes = [folder for folder in self if module in folder.sides]
        if len(homes) == 1:
            return homes[0]
        if homes:
            # Neither suite may get them unchecked.
            self.move(module, self.aside, max(folder.sides[module] for folder in homes))
        return self.aside

    def move(self, module: str, to: SuiteFolder, side: Side) -> None:
        for folder in self:
            folder.move(module, to, side)


def imported_folders(out: Path) -> list[SuiteFolder]:
    return [SuiteFolder(out, path.parent.name) for path in sorted(out.glob(f"*/{MANIFEST}"))]


def settle(suite: SplitSuite, share: float, judge: Judge) -> list[str]:
    """Give each new module its side, and return those that are set aside, with the reasons.

    All split suites beside this one take part, so that no task's training leaks another's test.
    """
    suites = _with_the_others(suite)
    sides: dict[str, Side] = {}
    for folder in (folder for each in suites for folder in each):
        for module, side in folder.sides.items():
            # If manifests disagree, "train" sorts last and wins, as a model may have seen it.
            sides[module] = max(side, sides.get(module, ""))
    problems: list[Posed] = []
    for each in suites:
        for folder in each:
            posed = posed_in(folder, each.name)
            problems += [one for one in posed if one.module in sides or folder is each.test]
    is_first = not any(sides.values())
    # A person's own problems in a test suite are protected too.
    sides |= {each.module: "test" for each in problems if each.module not in sides}
    sizes = Counter(module for folder in suite for module in folder.problems.values())
    leaks = Leaks(problems)
    while True:
        test = modules_to_test(sides, leaks.shown_by, sizes, share)
        leaky = {other for module in test for other in leaks.shown_by[module]} - test
        # Simulating every pair of modules would take long, so only each choice is searched.
        training = {
            module for module in sides.keys() - test if sides[module] or module not in leaky
        }
        if not leaks.learn(training, test, judge):
            break
    if is_first and not (sizes.keys() & test and sizes.keys() - test):
        for module in sizes:
            suite.move(module, suite.test, "")
        suite.aside.remove_if_empty()
        raise RtlbenchError(
            "--split needs two groups of modules that do not use or resemble each other, and these "
            "sources have one. Add more sources, or import again without --split."
        )
    for each in suites:
        # Training loses its leaks before the test suite gains anything.
        for module in sorted(leaky):
            each.move(module, each.aside, sides[module])
        for module in sorted(training - leaky):
            each.move(module, each.train, "train")
        for module in sorted(test):
            each.move(module, each.test, "test")
        each.aside.remove_if_empty()
    reasons = []
    for module in sorted(leaky):
        shown = some(sorted(each for each in test if module in leaks.shown_by[each]))
        why = "it was in training" if sides[module] else "training shows it or one of its users"
        reasons.append(f"{module}: it uses or resembles the test's {shown}, and {why}")
    return reasons


def _with_the_others(suite: SplitSuite) -> list[SplitSuite]:
    out = suite.test.path.parent
    split = [each.path.name for each in imported_folders(out) if any(each.sides.values())]
    names = {name.removesuffix(ASIDE).removesuffix(TRAIN) for name in split} - {suite.name}
    return [suite, *(SplitSuite.at(out, name) for name in sorted(names))]


def whole_suites_with_training_modules(out: Path) -> list[str]:
    """Return the suites that are not split, and have a module that another suite trains on."""
    folders = imported_folders(out)
    trained = {module for each in folders for module, side in each.sides.items() if side == "train"}
    whole = [each for each in folders if not any(each.sides.values())]
    names = [each.path.name for each in whole if each.modules & trained]
    return [name for name in names if not name.endswith((TRAIN, ASIDE))]
