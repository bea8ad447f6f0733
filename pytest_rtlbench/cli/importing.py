"""rtlbench import: problem folders from a repository's modules."""

import re
import shlex
import sys
from argparse import Namespace
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from fnmatch import fnmatchcase
from pathlib import Path

from tqdm import tqdm

from pytest_rtlbench.config.catalog import built_in_suites, load_config
from pytest_rtlbench.errors import FatalError, RtlbenchError
from pytest_rtlbench.importing.draft import draft_of
from pytest_rtlbench.importing.modules import Job, Outcome
from pytest_rtlbench.importing.output import SuiteFolder
from pytest_rtlbench.importing.own_tests import OwnTests
from pytest_rtlbench.importing.quick_trial import fault_of, weakness_of
from pytest_rtlbench.importing.repository import Part, Repository
from pytest_rtlbench.importing.sources import find_sources
from pytest_rtlbench.importing.workers import outcomes
from pytest_rtlbench.judging.judge import Judge, JudgeSettings
from pytest_rtlbench.simulators.installed import OWN_VERSIONS, find_simulator
from pytest_rtlbench.suites import open_suite
from pytest_rtlbench.support.machine import cores
from pytest_rtlbench.support.text import clip, plural, some, suggestion, visible

# Verilog has about three characters to a token, and a model may well be wordier than the reference.
_CHARACTERS_IN_A_TOKEN = 2


def run(arguments: Namespace) -> int:
    name, task = arguments.name, arguments.task
    if not re.fullmatch(r"[A-Za-z][\w-]*", name, re.ASCII):
        raise RtlbenchError("--name: start with a letter, and use only letters, digits, _ and -")
    if name in built_in_suites():
        raise RtlbenchError(f"--name: {name} is a built-in suite")
    folder = SuiteFolder(arguments.output, name)
    with ExitStack() as stack:
        sources = find_sources(arguments.sources, arguments.define, arguments.include, stack)
        repository = Repository(sources)
        jobs, left_out = _jobs(repository, arguments)

    def say(line: str) -> None:
        print(visible(sources.readable(line)))

    if sources.listing.ignored:
        say(f"ignored in the file lists: {some(dict.fromkeys(sources.listing.ignored), 12)}")
    find_simulator(OWN_VERSIONS[0])
    done: dict[str, Outcome] = {}
    # A log in CI gets a line now and then, and a terminal a moving bar.
    pace = 0.1 if sys.stderr.isatty() else 30
    with closing(outcomes(jobs)) as coming:
        for module, outcome in tqdm(coming, "import", len(jobs), unit="module", mininterval=pace):
            done[module] = outcome
            if outcome.problems:
                folder.update(module, task, {each.task_id: each.files for each in outcome.problems})
    done = dict(sorted(done.items()))
    left_out += [f"{module}: {each.reason}" for module, each in done.items() if each.reason]
    for line in _listed("Left out", sorted(left_out)):
        say(line)
    gone = folder.modules - {module.name for module in repository.modules()}
    for line in _listed("Not in these sources, though their problems were kept", sorted(gone)):
        say(line)
    made = [problem for outcome in done.values() for problem in outcome.problems]
    if not made:
        raise RtlbenchError("no module could become a problem")
    longest = max(problem.answer_size for problem in made) // _CHARACTERS_IN_A_TOKEN
    config = folder.add_to_config(1024 * (longest // 1024 + 1))
    for line in _report(folder, config, name, done):
        say(line)
    return 0


def _jobs(repository: Repository, arguments: Namespace) -> tuple[dict[str, Job], list[str]]:
    """By module. Also what is left out already, with the reasons."""
    modules, tests = repository.modules(), OwnTests(repository)
    left_out = [*repository.unreadable.values(), *repository.errors_outside_modules()]
    if not modules:
        raise RtlbenchError(
            "\n".join(["the sources have no module in a .v or .sv file", *left_out])
        )
    for pattern in arguments.module:
        if not any(fnmatchcase(module.name, pattern) for module in modules):
            hint = suggestion(pattern, [module.name for module in modules])
            raise RtlbenchError(f"--module: no module is named {pattern}.{hint}")
    jobs: dict[str, Job] = {}
    first: dict[str, Part] = {}
    for module in modules:
        is_wanted = any(fnmatchcase(module.name, each) for each in arguments.module or ["*"])
        if not is_wanted or tests.is_testbench(module):
            continue
        try:
            other = first.setdefault(module.name.lower(), module)
            if other != module:
                raise RtlbenchError(
                    f"the one in {module.path} has the name of that in {other.path}"
                )
            draft = draft_of(repository, module)
            own = {str(path): each for path, each in tests.drafts(module, draft)}
            jobs[module.name] = Job(draft, own, arguments.task, arguments.seed)
        except FatalError:
            raise
        except RtlbenchError as error:
            left_out.append(f"{module.name}: {error}")
    return jobs, left_out


def _report(
    folder: SuiteFolder, config: Path, name: str, done: dict[str, Outcome]
) -> Iterator[str]:
    made = [problem for outcome in done.values() for problem in outcome.problems]
    used = [f"{module}: {each.own_test}" for module, each in done.items() if each.own_test]
    yield from _listed("Tested by their own tests", used)
    unused = [line for each in done.values() for line in each.unused_tests]
    yield from _listed("Own tests that are not used", unused)
    yield from _listed("Your edits, which were kept", sorted(folder.kept))
    count, weak, broken = _assessed(config, name)
    yield from _listed("Broken as they stand in the folder", broken)
    yield from _listed("Weak, so that a pass cannot be trusted", weak)
    thin = [p.task_id for p in made if p.needs_description]
    thin = [task_id for task_id in thin if not folder.is_edited(task_id, "description.md")]
    if thin:
        yield f"\nTheir comments say too little, so write description.md for: {', '.join(thin)}"
    modules = sum(bool(outcome.problems) for outcome in done.values())
    summary = f"\n{plural(len(made), 'problem')} from {plural(modules, 'module')} in {folder.path}"
    if count != len(made):
        summary += f", which now has {count:,}"
    yield f"{summary}; {len(weak):,} weak" + f"; {len(thin):,} in need of a description" * bool(
        thin
    )
    options = f"--rtlbench-config={shlex.quote(str(config))} --rtlbench-suite={name}"
    yield "Next, run this. Then put your model in the place of `reference`:\n"
    yield f"  pytest -n auto {options} --rtlbench-model=reference"


def _assessed(config: Path, name: str) -> tuple[int, list[str], list[str]]:
    """The suite as a run will find it, edits included: its size, and its weak and broken ones."""
    suite = open_suite(name, load_config(config, config.parent), None)
    weak, broken = list[str](), list[str]()

    def assess(task_id: str) -> None:
        try:
            testbench = suite.prepared_design(task_id).testbench
            if fault := fault_of(judge, testbench):
                raise RtlbenchError(fault)
            if reason := weakness_of(judge, testbench):
                weak.append(f"{task_id}: {reason}")
        except FatalError:
            raise
        except RtlbenchError as error:
            broken.append(f"{task_id}: {error}")

    with closing(Judge(JudgeSettings())) as judge, ThreadPoolExecutor(cores()) as threads:
        list(threads.map(assess, suite.problems))
    return len(suite.problems), sorted(weak), sorted(broken)


def _listed(title: str, lines: list[str]) -> Iterator[str]:
    if lines:
        yield f"\n{title}:"
        yield from (f"  {clip(' '.join(line.split()), 600)}" for line in lines)
