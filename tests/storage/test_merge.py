"""Shards, and the folder that is merged from them."""

import re

import pytest
from harness import ONLY_MAJORITY, SAVED

pytestmark = pytest.mark.usefixtures("usual_cache")

FLOOR = "--rtlbench-min=starter:pass@1=42"


def test_merged_shards_equal_an_unsharded_run(project):
    project.pytest(SAVED, FLOOR, "--rtlbench-out=whole")
    for number in (1, 2):
        ran = project.pytest(
            SAVED, FLOOR, f"--rtlbench-shard={number}/2", f"--rtlbench-out={number}"
        )
        assert ran.status == 0 and "gate DEFERRED" in ran.out
    merged = project.rtlbench("merge", "2", "1", "--out=run")
    assert merged.status == 0 and "gate PASSED: starter pass@1 = 42.31" in merged.out
    for path in (project / "whole").iterdir():
        whole, merged = (
            re.sub('"started": .*', "", file.read_text())
            for file in (path, project / "run" / path.name)
        )
        assert whole == merged, path.name

    assert project.rtlbench("merge", "1", "2", "-o", "x", "--min=starter:pass@1=43").status == 1
    assert project.rtlbench("merge", "1", "-o", "y").refused("missing shard 2/2")
    assert project.rtlbench("merge", "1", "2", "1", "-o", "y").refused("1/2 is given twice")
    assert project.rtlbench("merge", "1", "whole", "-o", "y").refused("is not a shard")
    project.evaluate("reference", "starter_repo", shard="2/2", out="3")
    assert project.rtlbench("merge", "1", "3", "-o", "y").refused("a shard of another run")
    assert not (project / "y").exists()


def test_more_shards_than_items(project):
    # The second is empty, which pytest by itself would call an error.
    for number, workers in ((1, "0"), (2, "1")):
        options = [f"--rtlbench-shard={number}/2", f"--rtlbench-out={number}", "-n", workers]
        assert project.pytest("reference", *ONLY_MAJORITY, *options).status == 0
    assert project.samples("2") == []
    assert project.rtlbench("merge", "1", "2", "-o", "run").status == 0
    assert project.metrics("starter") == {"pass@1": 100}
