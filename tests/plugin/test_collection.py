import sys

import pytest
from forked import run_forked
from harness import BOTH, RIGHT, SAVED, CommandResult, completions

from pytest_rtlbench.config.options import OPTIONS


def collected(ran):
    return [line for line in ran.out.splitlines() if "::" in line]


def test_without_the_option_it_collects_nothing_and_imports_nothing_heavy(project):
    project.write(
        "test_mine.py",
        "import sys\n"
        "def test_light():\n"
        "    heavy = {'cocotb', 'msgspec', 'numpy', 'yaml', 'pytest_rtlbench.runs.run'}\n"
        "    assert 'pytest_rtlbench.plugin' in sys.modules and not heavy & set(sys.modules)\n",
    )
    ran = project.run(sys.executable, "-m", "pytest")
    assert (ran.status, "collected 1 item" in ran.out, "rtlbench:" in ran.out) == (0, True, False)


def test_help_explains_every_option_and_its_ini_key(project):
    text = project.pytest("reference", "--help").out
    for option in OPTIONS.values():
        assert f"--rtlbench-{option.name}" in text and f"rtlbench_{option.key} (" in text


def test_one_item_for_each_problem_and_each_line(project):
    ids = collected(project.pytest("reference", BOTH, "--collect-only", "-q"))
    assert len(ids) == 13 + 12
    assert {"starter::test_design[parity8]", "starter_repo::test_next_line[0003-ctx_2k]"} < set(ids)
    assert not project.cached()


@pytest.mark.parametrize(
    ("arguments", "count"),
    [
        (["-k", "ctx_2k"], 12),
        (["-m", "starter"], 13),
        (["-m", "not ctx_2k"], 13),
        (["--deselect=starter::test_design[parity8]"], 24),
        (["starter::test_design[parity8]", "starter_repo::test_next_line[0003-ctx_2k]"], 2),
        (["starter_repo"], 12),
    ],
)
def test_selection(project, arguments, count):
    ran = project.pytest("reference", BOTH, "--co", "-q", "--strict-markers", *arguments)
    assert len(collected(ran)) == count


@pytest.mark.parametrize("workers", ["0", "1"])
def test_a_node_id_alone_names_its_suite(project, usual_cache, workers):
    ran = project.pytest("reference", "starter::test_design[parity8]", "-n", workers)
    assert ran.status == 0 and " 1 passed" in ran.out and "subset: 1 of 13" in ran.out


def test_last_failed(project, usual_cache):
    assert "6 failed, 19 passed" in project.pytest(SAVED).out
    ran = project.pytest(SAVED, "--lf")
    assert "6 failed" in ran.out.splitlines()[-1] and "passed" not in ran.out.splitlines()[-1]


def test_stopping_at_the_first_failure_is_an_incomplete_run(project, usual_cache):
    ran = project.pytest(SAVED, "-x", "--rtlbench-out=run")
    assert ran.status == 1 and "INCOMPLETE" in ran.out and not project.summary()["complete"]


@pytest.mark.slow
def test_workers_give_the_same_folder_as_none(project):
    for name, workers in (("alone", "0"), ("three", "3")):
        project.pytest(SAVED, "-n", workers, f"--rtlbench-out={name}", "--rtlbench-no-cache")
    assert project.summary("alone")["complete"] and len(project.samples("alone")) == 38
    assert project.samples("alone") == project.samples("three")
    assert project.summary("alone") | {"started": ""} == project.summary("three") | {"started": ""}
    project.assert_nothing_is_left()


def test_own_tests_run_only_when_named(project):
    project.write("test_mine.py", "def test_mine(): pass")
    assert " 12 passed" in project.pytest("reference", "--rtlbench-suite=starter_repo").out
    assert " 13 passed" in project.pytest("reference", "--rtlbench-suite=starter_repo", ".").out


def test_listing_the_misses_does_not_search_every_item_for_each_of_them(project):
    project.write(
        "test_mine.py",
        "def teardown_function(): print('torn down')\ndef test_mine(): assert False\n",
    )
    project.write(
        "conftest.py",
        "def pytest_terminal_summary(terminalreporter):\n"
        "    print('searched:', {report.nodeid for report in terminalreporter.stats['']})\n",
    )
    out = project.pytest(SAVED, "--rtlbench-suite=starter_repo", ".").out
    assert "searched: {'test_mine.py::test_mine'}" in out
    assert "torn down" in out


def test_ini_keys(project):
    project.write("samples.jsonl", completions("majority3", RIGHT, RIGHT))
    project.write(
        "pytest.ini",
        "[pytest]\nrtlbench_model = replay:samples.jsonl\nrtlbench_suite = starter\n"
        "rtlbench_k = 2\nrtlbench_out = run\nrtlbench_no_cache = true\n",
    )
    ran = CommandResult(
        *run_forked("pytest:main", ["-k", "majority3", "-n", "1"], project.path, project.env)
    )
    assert ran.status == 0, ran.text
    assert project.metrics("starter") == {"pass@2": 100}
    assert not project.cached()


def test_toml_keys_take_their_natural_types(project, usual_cache):
    project.write("samples.jsonl", completions("majority3", RIGHT, RIGHT, RIGHT))
    project.write(
        "pyproject.toml",
        '[tool.pytest]\nrtlbench_suite = ["starter"]\nrtlbench_samples = 2\nrtlbench_k = "1,2"\n'
        'rtlbench_max_drop = 0.5\nrtlbench_min = ["starter:pass@1=50"]\nrtlbench_out = "run"\n',
    )
    assert project.pytest("replay:samples.jsonl", "-k", "majority3").status == 0
    assert project.metrics("starter") == {"pass@1": 100, "pass@2": 100}
    assert len(project.samples()) == 2
