"""rtlbench import --split: a training suite and a test suite, with no leak between them."""

import json
import shlex
import shutil
from collections import Counter, defaultdict
from contextlib import closing
from pathlib import Path

import pytest
from harness import Project

from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.importing.output import MANIFEST, SuiteFolder
from pytest_rtlbench.importing.split.leaks import Leaks, posed_in
from pytest_rtlbench.importing.split.sides import modules_to_test
from pytest_rtlbench.importing.split.suites import SplitSuite
from pytest_rtlbench.support.cache import cache_dir

pytestmark = pytest.mark.usefixtures("usual_cache")

NAMES = [f"module_{number}" for number in range(100)]


def chosen(names, users=(), share=0.8, **sides):
    """Return the test modules. `users` has pairs of a module and one that shows it."""
    shown_by = defaultdict(set)
    for module, user in users:
        shown_by[module].add(user)
    return modules_to_test(dict.fromkeys(names, "") | sides, shown_by, Counter(names), share)


@pytest.mark.parametrize("count", [2, 5, 12, 40, 100])
@pytest.mark.parametrize("share", [0.01, 0.5, 0.8, 0.99])
def test_the_share_is_near_and_neither_side_is_empty(count, share):
    test = chosen(NAMES[:count], share=share)
    assert 0 < len(test) < count
    assert abs(1 - len(test) / count - share) <= max(0.1, 1 / count)


def test_a_fresh_split_of_a_grown_repository_keeps_the_sides():
    assert chosen(NAMES) & set(NAMES[:70]) == chosen(NAMES[:70])


def test_users_follow_a_test_module_and_a_library_cell_stays_in_training():
    cell, tested = sorted(chosen(NAMES))[:2]
    user, its_user = sorted(set(NAMES) - chosen(NAMES))[:2]
    users = [(tested, user), (user, its_user), *((cell, each) for each in NAMES[50:])]
    test = chosen(NAMES, users)
    assert {tested, user, its_user} <= test and cell not in test


def test_a_new_module_never_moves_an_old_one():
    users = [("old_test", "user"), ("old_test", "torn"), ("torn", "old_train")]
    names = ["old_test", "old_train", "user", "torn"]
    assert chosen(names, users, old_test="test", old_train="train") == {"old_test", "user"}


def module(name, body, width=4, ports="a, b, y"):
    a, b, y = ports.split(", ")
    about = " ".join(f"{name}{letter}" for letter in "abcdefghijklmnopqrstuvwxyz")
    header = f"module {name}(input [{width - 1}:0] {a}, {b}, output [{width - 1}:0] {y});"
    return f"// {about}\n{header}\n  {body}\nendmodule\n"


def using(name, used, width):
    body = f"wire [3:0] t;\n  {used} inner(a[3:0], b[3:0], t);\n  assign y = t ^ a;"
    return module(name, body, width)


# `twin` does what `adder` does, with other names and other code.
SOURCES = {
    "adder": module("adder", "assign y = a + b;"),
    "twin": module("twin", "assign sum = p - ~q - 4'd1;", ports="p, q, sum"),
    "mixer": using("mixer", "adder", 5),
    "clearer": module("clearer", "assign y = a & ~b;", 6),
    "least": module("least", "assign y = a < b ? a : b;", 7),
    "merger": module("merger", "assign y = a | b;", 8),
}
IMPORT = ("import", "repo", "--out=out")
HALF = "--split=0.5"


def write_sources(project, sources=SOURCES):
    for name, text in sources.items():
        project.write(f"repo/{name}.v", text)


def modules_in(project, suite):
    return {path.name.split("-")[0] for path in (project / "out" / suite).glob("*/")}


def sides_of(project, name="imported"):
    return modules_in(project, f"{name}_train"), modules_in(project, name)


def imported(project, *arguments):
    ran = project.rtlbench(*IMPORT, *arguments)
    assert ran.status == 0, ran.text
    return ran.out


@pytest.fixture(scope="module")
def first(tmp_path_factory, icarus):
    with closing(Project(tmp_path_factory.mktemp("split").resolve(), icarus)) as project:
        project.use_cache(cache_dir())
        write_sources(project)
        project.said = imported(project, HALF)
        yield project


@pytest.fixture
def split(first, project):
    """A copy of the first split, to change."""
    shutil.copytree(first.path, project.path, dirs_exist_ok=True)
    return project


# The names decide which of the two halves is the test.
TEST, TRAINING = {"adder", "twin", "mixer"}, {"clearer", "least", "merger"}


def test_code_that_is_commented_out_gives_a_module_away_too(tmp_path):
    body = "assign y = a < b ? (a ^ (b >> 1)) + 4'd3 : (a & ~b) - (b | a << 2) + {a[0], b[3:1]};"
    hiding = module("hiding", f"assign y = a + b;\n/*\n{module('secret', body)}*/", 6)
    folder = SuiteFolder(tmp_path, "suite")
    for name, code in {"secret": module("secret", body), "hiding": hiding}.items():
        folder.update(name, "write", {name: {"description.md": b"Any.", "a.v": code.encode()}})
    assert Leaks(list(posed_in(folder, "suite"))).shown_by["secret"] == {"hiding"}


def test_users_and_copies_go_together_and_the_next_commands_confirm_it(first, split):
    assert sides_of(split) == (TRAINING, TEST)
    assert "imported_train has 3 problems for training (50%), and imported has 3" in first.said
    assert not (split / "out/imported.aside").exists()
    lines = [line for line in first.said.splitlines() if line.startswith("  rtlbench ")]
    export, overlap = (split.rtlbench(*shlex.split(line)[1:]) for line in lines)
    assert (export.status, overlap.status) == (0, 0), export.text + overlap.text
    assert len((split / "imported_train.jsonl").read_text().splitlines()) == 3
    assert "0 problems found" in overlap.out and "unknown" not in overlap.out


def test_another_task_and_another_share_keep_the_sides(split):
    said = imported(split, "--task=complete", "--name=complete", "--split=0.9")
    assert sides_of(split, "complete") == sides_of(split) == (TRAINING, TEST)
    assert "That is not the 90% that you asked for" in said


@pytest.mark.slow
def test_a_module_that_would_leak_is_set_aside_with_its_edits_until_it_no_longer_does(split):
    split.write("out/imported_train/least/description.md", "My own words.\n")
    grown = {"least": using("least", "torn", 7), "torn": using("torn", "adder", 4)}
    write_sources(split, grown | {"late": using("late", "adder", 9)})
    said = imported(split, HALF)
    assert sides_of(split) == (TRAINING - {"least"}, TEST | {"late"})
    assert modules_in(split, "imported.aside") == {"least", "torn"}
    assert "least: it uses or resembles the test's adder, twin, and it was in training" in said
    write_sources(split)
    imported(split, HALF)
    assert sides_of(split) == (TRAINING, TEST | {"late", "torn"})
    assert (split / "out/imported_train/least/description.md").read_text() == "My own words.\n"


@pytest.mark.slow
def test_a_whole_suite_is_split_with_its_edits_and_removals(project):
    write_sources(project)
    imported(project)
    assert "side" not in (project / "out/imported" / MANIFEST).read_text()
    project.write("out/imported/least/description.md", "My own words.\n")
    project.write("out/imported/least/notes.txt", "Mine too.\n")
    shutil.rmtree(project / "out/imported/merger")
    assert "least/description.md" in imported(project, "--split=0.4")
    assert sides_of(project) == (TRAINING - {"merger"}, TEST)
    assert (project / "out/imported_train/least/description.md").read_text() == "My own words.\n"
    assert (project / "out/imported_train/least/notes.txt").exists()


def test_a_split_is_not_undone_by_leaving_the_option_out(split):
    for name in ("imported", "imported_train"):
        assert split.rtlbench(*IMPORT, f"--name={name}").refused("--split and --name=imported,")
    assert sides_of(split) == (TRAINING, TEST)
    said = imported(split, "--name=whole", "--module=least")
    assert "The suite whole has modules that another trains on" in said


@pytest.mark.parametrize(
    "arguments", [["--split=0"], ["--split=80"], ["--split=nan"], [HALF, "--name=a_train"]]
)
def test_bad_input_writes_nothing(project, arguments):
    write_sources(project)
    assert project.rtlbench(*IMPORT, *arguments).refused("--split")
    assert not (project / "out").exists()


@pytest.mark.slow
def test_sources_that_cannot_be_split_stay_whole(project):
    write_sources(project, {name: SOURCES[name] for name in ("adder", "twin")})
    assert project.rtlbench(*IMPORT, HALF).refused("two groups of modules")
    assert [path.name for path in (project / "out").iterdir()] == ["imported"]
    assert "2 problems from 2 modules" in imported(project)


def test_a_process_that_another_module_repeats_is_a_leak(tmp_path):
    steps = "".join(f"    t = (t << {n}) ^ (a + {n});\n" for n in range(1, 12))
    process = f"reg [3:0] t;\n  always @* begin\n    t = b;\n{steps}  end\n"
    folder = SuiteFolder(tmp_path, "suite")
    for name, rest in {"one": "t + a" + " * b" * 40, "two": "t - b" + " | ~a" * 40}.items():
        code = module(name, f"{process}  assign y = {rest};")
        folder.update(name, "write", {name: {"description.md": b"Any.", "a.v": code.encode()}})
    assert Leaks(list(posed_in(folder, "suite"))).shown_by == {"one": {"two"}, "two": {"one"}}


def test_a_stopped_move_is_finished_and_nothing_is_overwritten(tmp_path, monkeypatch):
    problems = {name: {"a.v": name.encode()} for name in ("m-1", "m-2")}
    suite, rename = SplitSuite.at(tmp_path, "s"), Path.rename
    suite.test.update("m", "repair", problems)

    def stopping(path, target):
        if path.name == "m-2":
            raise KeyboardInterrupt
        return rename(path, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "rename", stopping)
        suite.move("m", suite.train, "train")
    suite = SplitSuite.at(tmp_path, "s")
    home = suite.home_of("m")
    home.update("m", "repair", problems)
    assert (home.problems.keys(), home.sides, home.kept) == (problems.keys(), {"m": "train"}, [])
    assert json.loads((tmp_path / "s" / MANIFEST).read_text()) == {}
    (tmp_path / "s_train/m-2").mkdir()
    with pytest.raises(RtlbenchError, match="has a folder of that name"):
        suite.move("m", suite.train, "train")
    assert home.problems.keys() == problems.keys()
