"""How many small mutants of each reference the official and the deep check kill.

usage: python measurements/mutants.py DATA [SUITE] [MUTANTS_PER_PROBLEM] [SEED]

The formal check sorts those that survive both into equivalent, real and unknown.
"""

import random
import re
import sys
from collections import Counter
from contextlib import closing
from pathlib import Path

from pytest_rtlbench.config.catalog import load_config
from pytest_rtlbench.judging.judge import Judge, JudgeSettings, Task
from pytest_rtlbench.records import Answer
from pytest_rtlbench.suites import open_suite
from pytest_rtlbench.verilog.text import blanked

SWAPS = {"&": "|", "|": "&", "^": "|", "+": "-", "-": "+", "==": "!=", "!=": "==", "&&": "||"}
SWAPS |= {"||": "&&", "<<": ">>", ">>": "<<", "<": "<=", ">": ">=", ">=": ">", "~": "", "!": ""}
BASES = {"b": (2, "b"), "d": (10, "d"), "h": (16, "x")}


def edits(code):
    """The kind, span and new text of every small change."""
    for found in re.finditer(r"[<>=!]=+|&&|\|\||<<+|>>+|[-+&|^<>~!]", code):
        if found[0] in SWAPS:
            yield "operator", found.span(), SWAPS[found[0]]
    for found in re.finditer(r"'([bdh])([0-9a-f]+)\b", code, re.IGNORECASE):
        base, letter = BASES[found[1].lower()]
        yield "constant", found.span(2), format(int(found[2], base) ^ 1, letter)
    for found in re.finditer(r"(?<![\w'\[:])\d+(?![\w':])", code):
        yield "constant", found.span(), str(int(found[0]) ^ 1)
    for found in re.finditer(r"\b(pos|neg)edge", code):
        yield "edge", found.span(), "negedge" if found[1] == "pos" else "posedge"
    for found in re.finditer(r"(,|\bor\b)\s*(pos|neg)edge\s+\w+", code):
        yield "reset", found.span(), ""
    for found in re.finditer(r"posedge clk(?=\s*\)\s*(?:begin\s*)?if\s*\((r|reset)\))", code):
        yield "reset", found.span(), f"posedge clk, posedge {found[1]}"
    for found in re.finditer(r"\bif\s*\(", code):
        yield "dropped branch", found.span(), "if (1'b0 && "
    for found in re.finditer(r"^\s*[\w']+\s*:[^;\n]*;\s*$", code, re.MULTILINE):
        yield "dropped branch", found.span(), ""


def mutants(reference, count, chance):
    code = reference.code
    body = 0 if reference.header else code.index(";")
    possible = [edit for edit in edits(blanked(code)) if edit[1][0] >= body]
    for kind, (start, end), text in chance.sample(possible, min(count, len(possible))):
        yield kind, Answer.of(code[:start] + text + code[end:], reference.header)


def main(data, name="verilogeval_human", count="30", seed="0"):
    suite = open_suite(name, load_config(None, Path.cwd()), Path(data), errata=True)
    by_problem, by_kind = {}, {}
    with closing(Judge(JudgeSettings())) as judge:
        for task_id, problem in suite.problems.items():
            if task_id == "radix2_div":
                # Its reference fails even with the errata.
                continue
            made = list(mutants(problem.reference, int(count), random.Random(f"{seed}:{task_id}")))
            task = Task(problem, [answer for _, answer in made], ("deep", "formal"))
            for (kind, _), verdict in zip(made, judge.judge(task).verdicts, strict=True):
                if verdict.verdict in ("pass", "mismatch", "timeout"):
                    for table, key in ((by_problem, task_id), (by_kind, kind), (by_kind, "TOTAL")):
                        table.setdefault(key, Counter()).update(["mutants", fate(verdict)])
    columns = ["mutants", "official", "deep", "equivalent", "real", "unknown"]
    print(f"{'':28}", *(f"{column:>10}" for column in columns))
    weakest_first = sorted(
        by_problem.items(), key=lambda row: row[1]["official"] / row[1]["mutants"]
    )
    for key, row in [*weakest_first, *sorted(by_kind.items(), reverse=True)]:
        print(f"{key:28}", *(f"{row[column]:10}" for column in columns))


def fate(verdict):
    """The first check that killed a mutant, or else what the formal check says of it."""
    if not verdict.passed:
        return "official"
    if not verdict.findings["deep"].passed:
        return "deep"
    return {"proven": "equivalent", "counterexample": "real"}.get(
        verdict.findings["formal"].facts["formal"], "unknown"
    )


if __name__ == "__main__":
    main(*sys.argv[1:]) if sys.argv[1:] else sys.exit(__doc__)
