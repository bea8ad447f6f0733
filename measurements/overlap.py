"""What `rtlbench overlap` finds, what it flags wrongly, and how it does on a large file.

usage: python measurements/overlap.py SHARED/data
"""

import json
import random
import re
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import pyarrow.parquet
from measuring import measure

from pytest_rtlbench.config.catalog import load_config
from pytest_rtlbench.datasets.overlap import FEWEST_TOKENS, find_overlap
from pytest_rtlbench.judging.judge import Judge, JudgeSettings
from pytest_rtlbench.suites import open_suite
from pytest_rtlbench.verilog.tokens import tokens

SAMPLES = "samples/verilog-eval-v1/gpt-3.5_human_n20.jsonl"


def disguised(source, chance):
    """The same design with other names, another layout and new comments."""
    names, pieces, end = {}, [], 0
    for token in tokens(source):
        follows_a_base = re.fullmatch(r"'s?[bodh]", "".join(pieces[-1:]), re.IGNORECASE)
        if token.start > end:
            pieces.append(chance.choice([" ", "\n", "  // note\n", " /* x */ "]))
        is_name = token.kind == "Identifier" and not follows_a_base
        pieces.append(names.setdefault(token.text, f"n{len(names)}") if is_name else token.text)
        end = token.end
    return "".join(pieces)


def unrelated_files(data):
    table = pyarrow.parquet.read_table(data / "rtl-repo/data/test-00000-of-00001.parquet")
    return sorted({file["snippet"] for files in table["context"].to_pylist() for file in files})


def write_rows(path, texts):
    with path.open("w") as stream:
        stream.writelines(json.dumps({"text": text}) + "\n" for text in texts)
    return path


def finds_in(path, suite):
    with closing(Judge(JudgeSettings(no_cache=True))) as judge:
        return list(find_overlap([path], [suite], judge))


def solutions(data, folder):
    """The share that is found of the problems that GPT-3.5's passing samples solve."""
    suite = open_suite("verilogeval_human", load_config(None, folder), data)
    rows = map(json.loads, (data.parent / SAMPLES).open())
    passing = [row for row in rows if row["upstream_passed"]]
    solved = {row["task_id"] for row in passing}
    bodies = [row["completion"] for row in passing]
    headers = [suite.problems[row["task_id"]].header.replace("top_module", "m") for row in passing]
    for name, texts in {
        "bodies": bodies,
        "renamed modules": map(str.__add__, headers, bodies),
    }.items():
        found = {find.task_id for find in finds_in(write_rows(folder / "own.jsonl", texts), suite)}
        print(f"as {name}: {len(found & solved)} of {len(solved)} solved problems", solved - found)


def quality(data, folder):
    """The share of disguised references that is found, and the problems flagged in unrelated
    RTL."""
    suite = open_suite("verilogeval_human", load_config(None, folder), data)
    sources = {key: problem.reference.source for key, problem in suite.problems.items()}
    long = [key for key, source in sources.items() if len(tokens(source)) > FEWEST_TOKENS]
    chance = random.Random(0)
    hidden = write_rows(folder / "hidden.jsonl", (disguised(sources[key], chance) for key in long))
    found = {find.task_id for find in finds_in(hidden, suite) if long[find.row] == find.task_id}
    unrelated = write_rows(folder / "unrelated.jsonl", unrelated_files(data))
    return len(found) / len(long), {find.task_id for find in finds_in(unrelated, suite)}


def speed(data, folder):
    text, chance = "\n".join(unrelated_files(data)), random.Random(0)
    starts = (chance.randrange(len(text) - 1000) for _ in range(100_000))
    texts = [text[start : start + 1000] for start in starts]
    # Every tenth row is a different design with a problem's ports, and so has to be simulated.
    suite = open_suite("verilogeval_human", load_config(None, folder), data)
    rows = list(map(json.loads, (data.parent / SAMPLES).open()))
    for number, row in enumerate(chance.choices(rows, k=len(texts) // 10)):
        header = suite.problems[row["task_id"]].header
        texts[10 * number] = f"{header}\nwire spare{number};\n{row['completion']}"
    large = write_rows(folder / "large.jsonl", texts)
    command = [sys.executable, "-m", "pytest_rtlbench.cli", "overlap", large, f"--data={data}"]
    return measure([*command, "--suite=verilogeval_human,verilogeval_machine,rtllm"], folder)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        places = Path(sys.argv[1]).resolve(), Path(scratch)
        print(
            "found {:.1%} of the disguised references; flagged in unrelated RTL: {}".format(
                *quality(*places)
            )
        )
        solutions(*places)
        ran = speed(*places)
        print(f"100,000 rows of 1 KB: {ran.seconds:.0f} s, {ran.controller_mb:.0f} MB")
