"""What `rtlbench overlap` finds, what it flags wrongly, and how it does on a large file.

usage: python measurements/overlap.py SHARED/data [PART ...]

The parts are disguised, solutions, renamed, references, unrelated, rows and speed. Default: all.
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
from pytest_rtlbench.datasets.row_modules import modules_in, without_comments
from pytest_rtlbench.datasets.solutions import Solutions
from pytest_rtlbench.datasets.suites_at_hand import suites_at_hand
from pytest_rtlbench.judging.judge import Judge, JudgeSettings
from pytest_rtlbench.suites import open_suite
from pytest_rtlbench.verilog.layout import blanked
from pytest_rtlbench.verilog.modules import find_module, modules
from pytest_rtlbench.verilog.ports import port_names
from pytest_rtlbench.verilog.tokens import tokens

SAMPLES = "samples/verilog-eval-v1/gpt-3.5_human_n20.jsonl"
OVERLAP = [sys.executable, "-m", "pytest_rtlbench.cli", "overlap"]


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


def with_other_ports(source, top, chance, *, shuffles=True):
    """The same design, with names for its ports that say nothing, and by default another order."""
    module = find_module(source, top)
    names = port_names(source, top, {})
    numbers = chance.sample(range(len(names)), len(names))
    new = {name: f"w{number}_" for name, number in zip(names, numbers, strict=True)}
    pieces, end, last = [], module.start, ""
    for token in tokens(source):
        if module.start <= token.start < module.end:
            # After a dot comes another module's port, and after a base the digits of a number.
            is_port = token.kind == "Identifier" and last not in ("Dot", "IntegerBase")
            word = new.get(token.text, token.text) if is_port else token.text
            pieces += [source[end : token.start], word]
            end, last = token.end, token.kind
    text = "".join(pieces)
    if shuffles:
        text = _with_shuffled_header(text, chance)
    return source[: module.start] + text + source[module.end :]


def _with_shuffled_header(module, chance):
    header = blanked(module[: modules(module)[0].header_end])
    end = start = header.rindex(")")
    while header.count("(", start, end + 1) != header.count(")", start, end + 1):
        start = header.rindex("(", 0, start)
    ports, kind = [], ""
    for port in header[start + 1 : end].split(","):
        # In `input a, b`, the second port needs the first one's direction once it has moved.
        if re.search(r"\b(input|output|inout)\b", port):
            kind = re.sub(r"\w+\s*(=.*)?$", "", port.strip())
            ports.append(port.strip())
        else:
            ports.append(f"{kind} {port.strip()}")
    chance.shuffle(ports)
    return module[: start + 1] + ", ".join(ports) + module[end:]


def unrelated_files(data):
    table = pyarrow.parquet.read_table(data / "rtl-repo/data/test-00000-of-00001.parquet")
    return sorted({file["snippet"] for files in table["context"].to_pylist() for file in files})


def write_rows(path, texts):
    with path.open("w") as stream:
        stream.writelines(json.dumps({"text": text}) + "\n" for text in texts)
    return path


def finds_in(path, suite):
    return search(path, [suite])[0]


def search(path, suites):
    """The finds, and the searches that have no result."""
    unknown = []
    with closing(Judge(JudgeSettings(no_cache=True))) as judge:
        return list(find_overlap([path], suites, judge, unknown.append)), unknown


def simulated(suite, texts):
    """For each text, what simulation alone shows of it. No fingerprint is looked at."""
    with closing(Judge(JudgeSettings(no_cache=True))) as judge:
        return Solutions([suite], judge).results([([text], set()) for text in texts])


def count_own_problems(label, suite, task_ids, texts):
    """Print how many of these problems are solved by a text that was written for them."""
    found, unknown = set(), {}
    for task_id, result in zip(task_ids, simulated(suite, texts), strict=True):
        if (suite.name, task_id) in result.solved:
            found.add(task_id)
        elif reason := result.unknown.get((suite.name, task_id)):
            unknown[task_id] = reason
    unknown = {key: reason for key, reason in unknown.items() if key not in found}
    missed = sorted(set(task_ids) - found - unknown.keys())
    print(f"{label}: {len(found)} of {len(set(task_ids))}; unknown: {unknown}; missed: {missed}")


def renamed(data, folder):
    """How many of the problems that GPT-3.5 solves are found once the ports have other names."""
    suite = open_suite("verilogeval_human", load_config(None, folder), data)
    passing = [
        row for row in map(json.loads, (data.parent / SAMPLES).open()) if row["upstream_passed"]
    ]
    task_ids = [row["task_id"] for row in passing]
    sources = [f"{suite.problems[row['task_id']].header}\n{row['completion']}" for row in passing]
    for label, shuffles in {"renamed": False, "renamed and shuffled": True}.items():
        chance = random.Random(0)
        texts = [
            with_other_ports(each, "top_module", chance, shuffles=shuffles) for each in sources
        ]
        count_own_problems(f"GPT-3.5's solved problems, {label}", suite, task_ids, texts)


def references(data, folder):
    """How many of each suite's references are found by simulation, renamed and shuffled."""
    for name in ("starter", "verilogeval_human", "rtllm", "chipbench_gen"):
        suite, chance = open_suite(name, load_config(None, folder), data), random.Random(0)
        texts = [with_other_ports(p.reference.source, p.module, chance) for p in suite.designs()]
        count_own_problems(f"references of {name}", suite, list(suite.problems), texts)


def unrelated(data, folder):
    """Every find in unrelated RTL, against all the suites at hand, for a reader to check."""
    repositories = (data.parent / "rtl").rglob("*")
    files = sorted(path for path in repositories if path.suffix in (".v", ".sv"))
    for label, texts in {
        "RTL-Repo's files": unrelated_files(data),
        "whole repositories": [path.read_text(errors="replace") for path in files],
    }.items():
        path = write_rows(folder / "unrelated.jsonl", texts)
        suites = suites_at_hand(load_config(None, folder), data, [path]).suites
        # The files of the first kind are those that rtl_repo's lines were taken from.
        finds, unknown = search(path, [suite for suite in suites if suite.name != "rtl_repo"])
        count = sum(len(list(modules_in(without_comments(text)))) for text in texts)
        rows = {find.row for find in finds}
        print(f"{label}: {len(finds)} finds in {len(rows)} of {len(texts)} files, {count} modules")
        for find in finds:
            solver = (
                re.search(r"module\s+(\w+)", find.row_text) if find.matched == "solves" else None
            )
            print(" ", find.row, find.matched, *find[:2], solver[1] if solver else "", find.wiring)
        for each in unknown:
            print(" ", each.row, "unknown", *each[:2], each.reason)


def rows(data, folder):
    """The time against an own suite of 30,000 rows that have few kinds of ports."""
    human = open_suite("verilogeval_human", load_config(None, folder), data)
    samples, chance = list(map(json.loads, (data.parent / SAMPLES).open())), random.Random(0)
    with (folder / "rows.jsonl").open("w") as stream:
        for number, problem in enumerate(chance.choices(human.designs(), k=30_000)):
            code = problem.reference.source.replace("top_module", f"m{number}")
            print(json.dumps({"description": f"Write m{number}.", "code": code}), file=stream)
    config = folder / "rows.yaml"
    config.write_text("suites: {own: {kind: folders, path: rows.jsonl}}")
    files = unrelated_files(data)
    for label, texts in {
        "unrelated files": files,
        "designs with those ports": [
            f"{human.problems[row['task_id']].header}\n{row['completion']}"
            for row in chance.sample(samples, 100)
        ],
    }.items():
        ran = measure(
            [
                *OVERLAP,
                write_rows(folder / "train.jsonl", texts),
                f"--config={config}",
                "--suite=own",
            ],
            folder,
        )
        print(f"{len(texts)} {label}, 30,000 rows: {ran.seconds:.0f} s, {ran.controller_mb:.0f} MB")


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
    for label, options in {
        "three suites": ["--suite=verilogeval_human,verilogeval_machine,rtllm"],
        "all suites": [],
    }.items():
        ran = measure([*OVERLAP, large, f"--data={data}", *options], folder)
        print(f"100,000 rows of 1 KB, {label}: {ran.seconds:.0f} s, {ran.controller_mb:.0f} MB")


def print_quality(data, folder):
    found, flagged = quality(data, folder)
    print(f"found {found:.1%} of the disguised references; flagged in unrelated RTL: {flagged}")


PARTS = {
    "disguised": print_quality,
    "solutions": solutions,
    "renamed": renamed,
    "references": references,
    "unrelated": unrelated,
    "rows": rows,
    "speed": speed,
}

if __name__ == "__main__":
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= PARTS.keys():
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        for part in sys.argv[2:] or PARTS:
            PARTS[part](Path(sys.argv[1]).resolve(), Path(scratch))
