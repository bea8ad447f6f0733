"""Finding the test in the training data."""

import json
import random

import pyarrow.parquet
import pytest
from harness import ONLY_STARTER, RIGHT, SAVED, read_rows
from overlap import disguised, quality

from pytest_rtlbench.datasets.recipe import families

pytestmark = pytest.mark.usefixtures("usual_cache")

AND_GATE = "module and2(input a, input b, output y); assign y = a & b; endmodule"


@pytest.fixture
def rows(starter):
    hidden = disguised(starter.reference("turnstile"), random.Random(0))
    texts = [
        AND_GATE,
        f"It's here:\n```verilog\n{AND_GATE}\n{hidden}\n```",
        starter.prompt("parity8").upper(),
    ]
    return [{"chat": [{"role": "user", "said": text}]} for text in texts]


@pytest.mark.parametrize("name", ["train.jsonl", "train.json", "train.parquet"])
def test_rows_are_found_and_left_out_of_a_copy(project, rows, name):
    if name.endswith("parquet"):
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), project / name)
    else:
        project.write(name, rows if name.endswith("l") else json.dumps(rows))
    before = (project / name).read_bytes()
    ran = project.rtlbench("overlap", name, "--suite=starter", "--json", f"--out=clean-{name}")
    found = [(find["task_id"], find["row"], find["matched"]) for find in json.loads(ran.out)]
    assert ran.status == 1 and found == [("turnstile", 1, "code"), ("parity8", 2, "description")]
    again = project.rtlbench("overlap", f"clean-{name}", "--suite=starter")
    assert (again.status, (project / name).read_bytes()) == (0, before), again.text


def test_a_folder_is_shown_side_by_side_and_cleaned(project, starter):
    project.write("rtl/ip/gate.v", AND_GATE)
    project.write("rtl/ip/stolen.sv", starter.reference("turnstile").replace("coin", "token"))
    ran = project.rtlbench("overlap", "rtl", "--suite=starter", "--out=clean")
    assert any("coin" in line and "token" in line for line in ran.out.splitlines())
    assert [path.name for path in (project / "clean/ip").iterdir()] == ["gate.v"]


def test_a_run_also_scores_the_problems_that_were_not_seen(project, rows):
    project.write("train.jsonl", rows)
    ran = project.pytest(SAVED, ONLY_STARTER, "--rtlbench-train-data=train.jsonl")
    assert "2 problems SEEN IN THE TRAINING DATA" in ran.out
    assert "on the 11 that were not seen: pass@1 45.45" in ran.out


def test_an_export_says_that_it_holds_answers_in_the_form_asked_for(with_data):
    ran = with_data.rtlbench("export", "verilogeval_v2_spec", "--mode=chat", "-o", "x.jsonl")
    assert "these are the test's answers" in ran.err
    assert read_rows(with_data / "x.jsonl")[0]["completion"][0]["content"].startswith(
        "[BEGIN]\nmodule"
    )


def test_forks_and_vendored_copies_are_one_family():
    prints = {"a": {"1"}, "b": {"2"}, "vendors both": {"1", "2"}, "fork": {"2", "3"}, "z": {"4"}}
    assert families(prints) == [["a", "b", "fork", "vendors both"], ["z"]]


@pytest.mark.slow
def test_disguised_references_are_found_and_unrelated_rtl_is_not(shared, tmp_path):
    found, flagged = quality(shared / "data", tmp_path)
    # Those files hold an AND gate and an 8-bit multiplexer, which is all that these three ask for.
    assert found >= 0.95 and flagged == {"andgate", "circuit1", "bugs_mux2"}, (found, flagged)


def test_a_parquet_copy_keeps_its_types_and_metadata(project, starter):
    texts = [f"row {number}" for number in range(100)]
    texts[70] = starter.reference("turnstile")
    times = pyarrow.array(range(100), pyarrow.timestamp("us", "UTC"))
    table = pyarrow.table({"text": texts, "at": times}, metadata={"huggingface": "{}"})
    pyarrow.parquet.write_table(table, project / "train.parquet", row_group_size=45)
    project.rtlbench("overlap", "train.parquet", "--suite=starter", "--out=clean.parquet")
    copy = pyarrow.parquet.read_table(project / "clean.parquet")
    assert copy.equals(table.take([number for number in range(100) if number != 70]))
    assert copy.schema.metadata == table.schema.metadata


@pytest.mark.parametrize("content", [b"", b"PAR1 cut short", b"PAR1 damaged \xff\xff\0\0PAR1"])
def test_a_broken_parquet_file_is_named(project, content):
    project.write("train.parquet", content)
    ran = project.rtlbench("overlap", "train.parquet", "--suite=starter")
    assert ran.status == 2 and ran.refused("train.parquet is not a readable parquet file")


def test_a_row_that_solves_a_problem_is_found_whatever_it_is_called(project):
    helper = "module both (input p, q, output r); assign r = p & q; endmodule\n"
    voter = "module voter (y, c, b, a); input a, b, c; output y; wire t; both u (a, b, t);\n"
    voter += "  assign y = t | c & (a | b);\nendmodule\n"
    prose = "Put the module voter (below) with rtl/*.v:"
    code = f"{helper}{voter}/* The end. */".replace("both", "TopModule")
    texts = [f"{prose}\n```\n{code}\n```", RIGHT, voter.replace("|", "^")]
    project.write("train.jsonl", [{"task": "vote", "reply": text} for text in texts])
    ran = project.rtlbench("overlap", "train.jsonl", "--suite=starter", "--json")
    finds = [(find["task_id"], find["row"], find["how"]) for find in json.loads(ran.out)]
    assert finds == [("majority3", 0, "solves"), ("majority3", 1, "solves")]
    ran = project.rtlbench("overlap", "train.jsonl", "--suite=starter")
    assert "solves starter majority3: train.jsonl, row 0, and 1 other row" in ran.out
    assert "This cannot find a paraphrased description" in ran.out and ran.status == 1
