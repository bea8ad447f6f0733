"""Suites that are large enough for a gate, and a server whose checkpoint can be changed."""

import random
import re

from harness import RIGHT, WRONG, majority_as_v1
from loopback import Response, completion

DESIGNS, LINES, FEW_LINES = (f"--rtlbench-suite={name}" for name in ("designs", "lines", "few"))
# Every request takes time, so each suite is about as small as it can be. A gate on the designs
# or the lines needs this margin, and the lines are enough for two rounds.
PROBLEMS, DETECT = 30, 15
REPOSITORIES, LINES_IN_A_REPOSITORY = 42, 4
ALL_LINES = REPOSITORIES * LINES_IN_A_REPOSITORY
# These are drawn in one round. Each has a repository of its own, so the default margin will do.
FEW = 60


def write_suites(project):
    """Copies of one design problem, which is simulated only once, and lines to predict."""
    problem = majority_as_v1()
    designs = [
        problem | {"task_id": f"p{n}", "detail_description": f"This is item {n}."}
        for n in range(PROBLEMS)
    ]
    project.write("designs.jsonl", designs)
    _write_lines(project / "lines.parquet", REPOSITORIES, LINES_IN_A_REPOSITORY)
    _write_lines(project / "few.parquet", FEW, 1)
    project.write(
        "benchmarks.yaml",
        "suites:\n"
        "  designs: {kind: verilogeval_v1, path: designs.jsonl}\n"
        "  lines: {kind: rtl_repo, path: lines.parquet}\n"
        "  few: {kind: rtl_repo, path: few.parquet}\n",
    )


def _write_lines(path, repositories, lines_in_each):
    import pyarrow.parquet

    place = {"context": [], "level": "2k", "next_line": "endmodule"}
    lines = [
        place
        | {"repo_name": f"r{n // lines_in_each}", "file_path": f"{n}.v"}
        | {"cropped_code": f"// This is item {n}."}
        for n in range(repositories * lines_in_each)
    ]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(lines), path)


def usual_rate(item):
    """Of ten items, six always pass, one is a toss-up, and three never pass."""
    return [1, 1, 1, 1, 1, 0.5, 1, 0, 0, 0][item % 10]


class CheckpointServer:
    """Answers as vLLM does. The same checkpoint gives the same reply for the same seed."""

    def __init__(self):
        self.listing = {"id": "tuned", "owned_by": "vllm"}
        self.ignores_seeds = False
        self.before_reply = lambda request: None
        self._starts = 0
        self.load("old")

    def load(self, checkpoint, rate=usual_rate):
        """Restart with other weights, which pass each item at its `rate`."""
        self._checkpoint, self._rate = checkpoint, rate
        self._starts += 1

    def __call__(self, request):
        if request.path == "/metrics":
            return Response(f"process_start_time_seconds {self._starts}e9\n".encode())
        if not request.body:
            return Response({"data": [self.listing]})
        if response := self.before_reply(request):
            return response
        prompt = request.body["messages"][-1]["content"]
        item = int(re.search(r"This is item (\d+)", prompt)[1])
        seed = None if self.ignores_seeds else f"{self._checkpoint} {request.body['seed']}"
        chance = random.Random(seed)
        if "Repo Name" in prompt:
            # Lines have no noise, so that the number of their rounds is known.
            code = "endmodule" if self._rate(item) > 0.5 else "end"
        else:
            code = RIGHT if chance.random() < self._rate(item) else WRONG
        tokens = sum(len(message["content"]) for message in request.body["messages"]) // 3
        return completion(request, f"// {chance.random()}\n{code}", prompt_tokens=tokens)
