import gzip
import json

import pytest
from harness import MAJORITY, ONLY_STARTER, RIGHT, WRONG, completions

from pytest_rtlbench.config.catalog import load_config
from pytest_rtlbench.config.settings import parse_settings
from pytest_rtlbench.errors import RtlbenchError

pytestmark = pytest.mark.usefixtures("usual_cache")

ROW, OTHER = map(json.dumps, completions("majority3", RIGHT, WRONG))


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (f"{ROW}\n{ROW[:-9]}\n", ["samples.jsonl:2", "not valid JSON"]),
        (f"[{ROW}, 7]", ["samples.jsonl, element 1", "a JSON object for each sample"]),
        (ROW.replace("task_id", "name"), ["expected task_id with", "found name, completion"]),
        (ROW.replace("majority3", "MAJORITY3"), ["Did you mean 'majority3'"]),
        (f"{ROW}\n\n{ROW.replace('ty3', 'ty')}", ["samples.jsonl:3", "Did you mean 'majority3'"]),
        ('{"task_id": "majority3", "code": ""}', ["samples.jsonl:1", "completion or response"]),
        ('{"task_id": "majority3", "completion": null}', ["samples.jsonl:1", "must be text"]),
        (ROW.encode("utf-16"), ["not UTF-8"]),
        ("\n", ["holds no samples"]),
        (ROW, ["missing 12 problems of starter", "absolute_difference"]),
    ],
    ids=[
        "broken",
        "array",
        "no id",
        "letter case",
        "task id",
        "field",
        "null",
        "utf-16",
        "empty",
        "missing",
    ],
)
def test_a_bad_replay_file(project, content, words):
    project.write("samples.jsonl", content)
    with pytest.raises(RtlbenchError) as refusal:
        project.evaluate("replay:samples.jsonl", "starter")
    for word in words:
        assert word in str(refusal.value)


@pytest.mark.parametrize(
    ("model", "arguments", "words"),
    [
        ("reference", ["--rtlbench-suite=startr"], ["unknown suite", "Did you mean 'starter'"]),
        ("starcoder", [], ["unknown model", "Did you mean 'starcoder2'"]),
        ("replay:absent.jsonl", [], ["cannot read absent.jsonl"]),
        ("", [], ["--rtlbench-model is empty"]),
        ("reference", ["starter::test_design[parity]"], ["not found", "test_design[parity8]"]),
        ("reference", [ONLY_STARTER, "-k", "nothing"], ["matches none of the 13"]),
        ("reference", [ONLY_STARTER, "-k", "nothing", "-n", "2"], ["matches none"]),
        ("reference", ["--rtlbench-data=absent"], ["absent does not exist"]),
    ],
)
def test_a_bad_command(project, model, arguments, words):
    ran = project.pytest(model, *arguments)
    assert ran.refused(*words) and ran.text.count(words[0]) == 1


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("windows.jsonl", f"\ufeff{ROW}\r\n\r\n  \r\n\ufeff{OTHER}".encode()),
        ("packed.jsonl.gz", gzip.compress(f"{ROW}\n{OTHER}\n".encode())),
    ],
    ids=["bom, crlf and blank lines", "gzip"],
)
def test_files_as_they_are_really_saved(project, name, content):
    project.write(name, content)
    project.evaluate(f"replay:{name}", **MAJORITY, out="run")
    assert [row["verdict"] for row in project.samples()] == ["pass", "mismatch"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("suite: {}", "unknown key 'suite'. Did you mean 'suites'"),
        ("models: {m: {id: a/b, contxt: 2048}}", "models.m: .*`contxt`.*Did you mean 'context'"),
        ("models: {m: {id: a/b, sampling: {top_p: 2}}}", "models.m.sampling.top_p"),
        ("suites: {mine: {kind: cocotb}}", "suites.mine: .*`path`"),
        ("suites: {mine: {kind: cocotb, path: p, source: s}}", "suites.mine.source"),
        ("gates: []\ngates: []", "benchmarks.yaml:2: .*appears twice"),
        ("suites:\n\tmine: 1", "benchmarks.yaml:2: not valid YAML"),
        ("- a", "the top level"),
    ],
)
def test_a_bad_config_names_the_key(tmp_path, content, message):
    (tmp_path / "benchmarks.yaml").write_text(content)
    with pytest.raises(RtlbenchError, match=message):
        load_config(None, tmp_path)


def test_a_config_is_laid_over_the_built_in_one(tmp_path):
    content = "\ufeffmodels:\r\n  starcoder2: {context: 4096}\r\ngates: {starter: {pass@1: 40}}\r\n"
    (tmp_path / "benchmarks.yaml").write_bytes(content.encode())
    config = load_config(None, tmp_path)
    entry = config.models["starcoder2"]
    assert (entry.id, entry.context) == ("bigcode/starcoder2-15b", 4096)
    assert config.gates == ["starter:pass@1=40"] and "rtl_repo" in config.suites


@pytest.mark.parametrize(
    ("key", "value"),
    [
        *(("samples", "0"), ("k", "1,x"), ("shard", "0/4"), ("shard", "5/4"), ("shots", "5")),
        *(("top_p", "1.5"), ("temperature", "nan"), ("max_drop", "-1"), ("mode", "talk")),
    ],
)
def test_a_bad_value_names_the_option(key, value):
    with pytest.raises(RtlbenchError, match=f"--rtlbench-{key.replace('_', '-')}={value}"):
        parse_settings({key: value})
