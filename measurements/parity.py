"""Fetch other people's published model output, and check that we give upstream's scores for it.

usage: python measurements/parity.py [MIRROR]

MIRROR stands in for the address of GitHub's raw files.
"""

import sys
import tempfile
from pathlib import Path
from urllib.request import urlretrieve

from pytest_rtlbench import evaluate

_PREDICTIONS = "AUCOHL/RTL-Repo/7d10aa175afa56e500f58eacb7f5183b5f56ba25/predictions"
_RTLFIXER = "NVlabs/RTLFixer/24ceebd9176d59bf302e935a800fcb46a10c634c"
_TURTLE = "HPAI-BSC/TuRTLe/1bed62c5ab417137f26c2a3220eced4c860706e6"
# Each file's suite, and the scores that upstream's own harness gives it on Icarus 12.0.
PUBLISHED = {
    f"{_PREDICTIONS}/gpt-4-turbo.jsonl": ("rtl_repo", {"em": 48.50, "es": 71.87}),
    f"{_PREDICTIONS}/gpt-3.5-turbo.jsonl": ("rtl_repo", {"em": 33.82, "es": 61.38}),
    f"{_PREDICTIONS}/RTLCoder-Deepseek.jsonl": ("rtl_repo", {"em": 16.18, "es": 48.06}),
    f"{_PREDICTIONS}/starcoder2-15b.jsonl": ("rtl_repo", {"em": 16.95, "es": 48.02}),
    f"{_PREDICTIONS}/VeriGen.jsonl": ("rtl_repo", {"em": 9.54, "es": 43.94}),
    f"{_PREDICTIONS}/RTLCoder-Mistral.jsonl": ("rtl_repo", {"em": 8.26, "es": 37.94}),
    f"{_RTLFIXER}/src/benchmarks/gpt35_reproduce.jsonl.gz": (
        "verilogeval_human",
        {"pass@1": 26.60, "pass@5": 45.66, "pass@10": 51.64},
    ),
    f"{_TURTLE}/results/gemini-2.5-flash/verilog_eval_rtl.json": (
        "verilogeval_v2_spec",
        {"pass@1": 69.87},
    ),
}


def agrees(mirror, path, folder):
    suite, theirs = PUBLISHED[path]
    saved, _ = urlretrieve(f"{mirror}/{path}", folder / Path(path).name)
    ours = evaluate(f"replay:{saved}", suite)["suites"][suite]["metrics"]
    figures = (
        f"{metric} {ours[metric]:.2f}, upstream {value:.2f}" for metric, value in theirs.items()
    )
    print(f"{Path(path).name}: {'; '.join(figures)}")
    return all(abs(ours[metric] - value) <= 0.01 for metric, value in theirs.items())


def main(mirror="https://raw.githubusercontent.com"):
    with tempfile.TemporaryDirectory() as folder:
        results = [agrees(mirror, path, Path(folder)) for path in PUBLISHED]
    sys.exit(0 if all(results) else "Some scores differ from upstream's.")


if __name__ == "__main__":
    main(*sys.argv[1:])
