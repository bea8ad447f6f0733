"""Fixtures. pytest loads this for a benchmark run in the checkout too, so it imports little."""

import os
from contextlib import closing

import pytest

pytest.register_assert_rewrite("harness")


def _lacking(reason, required_by):
    (pytest.fail if os.environ.get(required_by) else pytest.skip)(reason)


@pytest.fixture(scope="session")
def icarus():
    from pytest_rtlbench.simulators.installed import find_simulator

    return find_simulator()


@pytest.fixture
def project(tmp_path, icarus):
    from harness import Project

    with closing(Project(tmp_path.resolve(), icarus)) as made:
        yield made


@pytest.fixture
def usual_cache(project):
    """Lets a test that is not about judging reuse verdicts. Without it, the cache starts empty."""
    from pytest_rtlbench.support.cache import cache_dir

    project.use_cache(cache_dir())


@pytest.fixture(scope="session")
def example_run(tmp_path_factory, icarus):
    """The run folder of the bundled example, for tests that only need some finished run."""
    from harness import SAVED, Project

    with closing(Project(tmp_path_factory.mktemp("example").resolve(), icarus)) as made:
        made.pytest(SAVED, "--rtlbench-out=run")
    return made / "run"


@pytest.fixture
def one_problem(project):
    """Makes a suite of one problem, `p`, from these files."""

    from pytest_rtlbench import load_suite

    def make(files):
        for name, content in ({"description.md": "Write it."} | files).items():
            project.write(f"problems/p/{name}", content)
        config = project.write("benchmarks.yaml", "suites: {own: {kind: folders, path: problems}}")
        return load_suite("own", config=config)

    return make


@pytest.fixture
def short_temp(project):
    """For programs that put a Unix socket, whose path has 108 bytes at most, in TMPDIR."""
    from tempfile import TemporaryDirectory

    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        project.env["TMPDIR"] = folder
        yield


@pytest.fixture(scope="session")
def shared():
    from harness import SHARED

    if not (SHARED / "data").is_dir():
        reason = "the data sets and saved model output are not in ../shared"
        _lacking(reason, "RTLBENCH_REQUIRE_SHARED")
    return SHARED


@pytest.fixture
def with_data(project, shared):
    project.env["RTLBENCH_DATA"] = str(shared / "data")
    return project


@pytest.fixture(scope="session")
def starter():
    from pytest_rtlbench import load_suite

    return load_suite("starter")


@pytest.fixture
def serve():
    """Starts loopback HTTP servers, which end with the test."""
    from contextlib import ExitStack

    from loopback import Server

    with ExitStack() as servers:
        yield lambda answer: servers.enter_context(Server(answer))


@pytest.fixture(scope="session")
def require():
    """`require(found, what)` skips a test for want of a tool, except where CI installed it."""

    def check(found, what):
        if not found:
            _lacking(f"{what} is not installed", "RTLBENCH_REQUIRE_TOOLS")
        return found

    return check


@pytest.fixture(scope="session")
def starter_as_v1(tmp_path_factory):
    import json

    from harness import majority_as_v1

    from pytest_rtlbench import load_suite

    folder = tmp_path_factory.mktemp("v1")
    (folder / "problems.jsonl").write_text(json.dumps(majority_as_v1()))
    (folder / "own.yaml").write_text("suites: {own: {kind: verilogeval_v1, path: problems.jsonl}}")
    return load_suite("own", config=folder / "own.yaml")
