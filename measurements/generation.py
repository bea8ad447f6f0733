"""How busy a server's slots are kept, and how much memory a worker needs, on a full-size suite.

usage: python measurements/generation.py DATA
"""

import itertools
import sys
import tempfile
import time
from pathlib import Path

import pyarrow.parquet
from measuring import PYTEST, measure

from pytest_rtlbench.models.tokenizer import STAND_IN, Tiktoken
from pytest_rtlbench.suites.lines import Place

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from loopback import Server, completion, model

SAMPLES, MEAN_TOKENS, SLOTS, DELAY = 1174, 12_600, 64, 1.0


def write_suite(data, folder):
    """The shortest rows that reach the official mean size, repeated to the official count."""
    table = pyarrow.parquet.read_table(data / "rtl-repo/data/test-00000-of-00001.parquet")
    count = Tiktoken(STAND_IN, data).count
    places = table.select(Place._fields).to_pylist()
    sizes = [count("".join(Place(**place).parts())) for place in places]
    kept = sorted(range(len(sizes)), key=sizes.__getitem__)
    while sum(sizes[n] for n in kept[:-1]) / (len(kept) - 1) > MEAN_TOKENS:
        kept.pop()
    rows = list(itertools.islice(itertools.cycle(kept), SAMPLES))
    pyarrow.parquet.write_table(table.take(rows), folder / "full.parquet")
    (folder / "benchmarks.yaml").write_text("suites: {full: {kind: rtl_repo, path: full.parquet}}")
    print(f"{SAMPLES:,} samples of {sum(sizes[n] for n in rows) / SAMPLES:,.0f} tokens on average")


def run(data, folder, workers):
    arrivals = []

    def reply(request):
        arrivals.append(time.perf_counter())
        time.sleep(DELAY)
        return completion(request, "end")

    with Server(model(reply)) as server:
        options = ["model=tuned", "suite=full", f"data={data}", f"concurrency={SLOTS}"]
        options += ["context=16384", f"tokenizer={STAND_IN}", f"out={workers}"]
        command = [*PYTEST, "-n", str(workers), *(f"--rtlbench-{option}" for option in options)]
        ran = measure([*command, server.endpoint], folder)
    assert len(arrivals) == SAMPLES
    # From the first request to the last. After that there is nothing left to send.
    first, last = min(arrivals), max(arrivals)
    busy = sum(min(DELAY, last - arrival) for arrival in arrivals) / (SLOTS * (last - first))
    print(
        f"-n {workers}: {busy:.0%} of {SLOTS} slots busy, {ran.seconds:.0f} s in all, "
        f"controller {ran.controller_mb:.0f} MB, largest worker {ran.worker_mb:.0f} MB"
    )


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        places = Path(sys.argv[1]).resolve(), Path(scratch)
        write_suite(*places)
        for workers in (2, 16):
            run(*places, workers)
