"""The shaped reward beside lazy policies, and its speed: python rewards.py SHARED [lazy] [speed].

It uses GPT-3.5's samples on VerilogEval-Human, once with its testbenches and once as training rows
that have only the references.
"""

import json
import sys
import tempfile
import time
import warnings
from collections import defaultdict
from pathlib import Path
from statistics import mean

from pytest_rtlbench import Reward, load_suite
from pytest_rtlbench.runs import process_judges
from pytest_rtlbench.verilog.ports import ports_of

GROUP = 8
# What each output is tied to. The last two are not lazy by the reward's own rule.
POLICIES = {
    "empty": None,
    "zero": "'0",
    "one": "'1",
    "x": "'x",
    "a copy of the first input": "{first}",
    "a copy of the last input": "{last}",
    "the inverse of the last input": "~{last}",
    "the XOR of all inputs": "{xor}",
    "the AND of all inputs": "{and}",
}


def lazy_design(header, value):
    ports = ports_of(f"{header}\nendmodule", "top_module", {})
    inputs = [port.name for port in ports if port.is_input and port.name != "clk"] or ["0"]
    words = {"first": inputs[0], "last": inputs[-1]}
    words |= {"xor": " ^ ".join(inputs), "and": " & ".join(inputs)}
    outputs = [port.name for port in ports if not port.is_input] if value else []
    body = "".join(f"assign {name} = {value.format(**words)};\n" for name in outputs)
    return f"{header.replace('output reg', 'output logic')}\n{body}endmodule\n"


def suites_and_samples(shared, folder):
    human = load_suite("verilogeval_human", data=shared / "data")
    headers = {key: problem.header for key, problem in human._suite.problems.items()}
    rows = [
        {"task_id": key, "description": "Write it.", "code": header + human.reference(key)}
        for key, header in headers.items()
    ]
    (folder / "rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    (folder / "own.yaml").write_text("suites: {rows: {kind: folders, path: rows.jsonl}}")
    samples = defaultdict(list)
    for line in (shared / "samples/verilog-eval-v1/gpt-3.5_human_n20.jsonl").open():
        row = json.loads(line)
        samples[row["task_id"]].append(headers[row["task_id"]] + row["completion"])
    suites = {"testbenches": human, "rows": load_suite("rows", config=folder / "own.yaml")}
    return suites, headers, {key: replies[:GROUP] for key, replies in samples.items()}


def rewards(reward, groups):
    keys = [key for key, replies in groups.items() for _ in replies]
    found = iter(
        reward(completions=[r for replies in groups.values() for r in replies], task_id=keys)
    )
    by_key = {key: [next(found) for _ in replies] for key, replies in groups.items()}
    return {key: own for key, own in by_key.items() if None not in own}


def lazy(name, suite, headers, samples):
    reward = Reward(suite, shaped=True)
    real = rewards(reward, samples)
    no_pass = [key for key, own in real.items() if max(own) < 1]
    print(f"{name}: GPT-3.5 earns {mean(map(mean, real.values())):.3f} on {len(real)} problems")
    for policy, value in POLICIES.items():
        earned = rewards(reward, {key: [lazy_design(headers[key], value)] for key in real})
        wrong = [own for (own,) in earned.values() if own < 1]
        best = sum(1 > earned[key][0] > max(real[key]) for key in no_pass)
        print(
            f"  {policy}: {mean(wrong):.3f}, at most {max(wrong):.2f}, where it is wrong;", end=" "
        )
        print(f"the best reply in {best} of {len(no_pass)} groups with no pass", flush=True)


def speed(name, suite, samples):
    rates = []
    for is_shaped in (False, True):
        # Each starts with nothing learnt of the references.
        process_judges._close_judges()
        process_judges._judges.clear()
        start = time.perf_counter()
        rewards(Reward(suite, shaped=is_shaped), samples)
        rates.append(sum(map(len, samples.values())) / (time.perf_counter() - start))
    print(f"{name}: {rates[0]:.0f} checks a second, and shaped {rates[1]:.0f}:", end=" ")
    print(f"{rates[1] / rates[0]:.2f}", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = sys.argv[2:] or ["lazy", "speed"]
    with tempfile.TemporaryDirectory() as scratch:
        all_suites, all_headers, groups_of_samples = suites_and_samples(
            Path(sys.argv[1]).resolve(), Path(scratch)
        )
        for pair in all_suites.items():
            if "speed" in parts:
                speed(*pair, groups_of_samples)
            if "lazy" in parts:
                lazy(*pair, all_headers, groups_of_samples)
