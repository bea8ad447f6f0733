"""The tokens that stopping saves, and whether it changes an answer, with SmolLM2-135M.

usage: python measurements/stopping.py DATA [OPTION...]

Without options the model runs in the transformers engine. Add --rtlbench-endpoint=URL for a server.
"""

import json
import sys
import tempfile
from pathlib import Path

from measuring import PYTEST, measure

MODEL = ["--rtlbench-model=HuggingFaceTB/SmolLM2-135M", "--rtlbench-engine=transformers"]
WORK = {
    "rtl_repo": ["--rtlbench-context=256"],
    # Without examples, so small a model never closes a module.
    "verilogeval_v2_complete": [
        "--rtlbench-shots=1",
        "--rtlbench-max-tokens=128",
        "-k",
        "Prob00 or Prob01",
    ],
}


def run(suite, options, folder):
    command = [*PYTEST, *MODEL, f"--rtlbench-suite={suite}", "--rtlbench-out=run", *options]
    folder.mkdir()
    measure(command, folder)
    rows = [json.loads(line) for line in (folder / "run/samples.jsonl").open()]
    return [row["completion"] for row in rows], sum(r["completion_tokens"] for r in rows)


def compare(suite, options, scratch):
    answers, tokens = run(suite, options, scratch / f"{suite}-stopped")
    unstopped = run(suite, [*options, "--rtlbench-no-stop"], scratch / suite)
    same = sum(ours == theirs for ours, theirs in zip(answers, unstopped[0], strict=True))
    print(
        f"{suite}: {same} of {len(answers)} answers identical; {tokens:,} tokens against "
        f"{unstopped[1]:,} ({tokens / unstopped[1]:.2f})"
    )


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    common = [f"--rtlbench-data={Path(sys.argv[1]).resolve()}", *sys.argv[2:]]
    with tempfile.TemporaryDirectory() as temporary:
        for name, own in WORK.items():
            compare(name, own + common, Path(temporary))
