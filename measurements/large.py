"""import and audit at ten times verilog-axis, and CVDP at ten samples a problem.

usage: python measurements/large.py SHARED [MINUTES]

Each process may take 2 GiB. The audit is stopped after MINUTES, where that is given.
"""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
from measuring import PYTEST, cap_memory

from pytest_rtlbench.judging.yosys import yosys_folder

RTLBENCH = [sys.executable, "-m", "pytest_rtlbench.cli"]
COPIES = 10


def watched(title, command, seconds=None):
    """Prints its time, its largest process and the last line that matters."""
    start, largest, together = time.monotonic(), 0, 0
    with open("log", "w") as log, subprocess.Popen(command, stdout=log, stderr=log) as child:
        own = psutil.Process(child.pid)
        while child.poll() is None:
            with suppress(psutil.Error):
                sizes = [each.memory_info().rss for each in [own, *own.children(recursive=True)]]
                largest, together = max(largest, *sizes), max(together, sum(sizes))
            if seconds and time.monotonic() > start + seconds:
                child.send_signal(signal.SIGINT)
                child.wait()
            time.sleep(0.5)
    said = re.findall(r"\d+ problems.*|\d+/\d+ \[", Path("log").read_text())
    print(f"{title}: {time.monotonic() - start:.0f} s, status {child.returncode}", end=", ")
    print(f"{largest / 1e6:.0f} MB in one process and {together / 1e6:.0f} MB in all", end=": ")
    print(said[-1:], flush=True)


def copy_modules(shared):
    """Each copy has other names, so that nothing is found in the cache."""
    sources = sorted((shared / "rtl/verilog-axis/rtl").glob("*.v"))
    names = re.compile(rf"\b({'|'.join(path.stem for path in sources)})\b")
    Path("rtl").mkdir()
    for copy in range(COPIES):
        for path in sources:
            text = names.sub(rf"\1_{copy}", path.read_text())
            Path(f"rtl/{path.stem}_{copy}.v").write_text(text)


def copy_samples(shared):
    """Five copies of two models' samples. An unused module makes each copy new code."""
    rows = [
        json.loads(line)
        for path in sorted((shared / "samples/cvdp").glob("*.jsonl"))
        for line in path.open()
    ]
    with open("samples.jsonl", "w") as samples:
        for copy in range(COPIES // 2):
            for row in rows:
                unused = f"\nmodule unused_{copy}; endmodule\n"
                files = {path: text + unused for path, text in row["files"].items()}
                print(json.dumps({"id": row["id"], "files": files}), file=samples)


def main(shared, minutes):
    copy_samples(shared)
    options = ["model=replay:samples.jsonl", "suite=cvdp", "partial", "no-cache", "out=run"]
    options.append(f"data={shared}/data")
    watched("CVDP", [*PYTEST, "-n", "2", "--tb=no", *(f"--rtlbench-{x}" for x in options)])
    print("  ", json.loads(Path("run/summary.json").read_text())["suites"]["cvdp"]["verdicts"])
    copy_modules(shared)
    Path(os.environ["RTLBENCH_CACHE"], "verdicts.sqlite").unlink(missing_ok=True)
    watched("import", [*RTLBENCH, "import", "rtl", "--out=."])
    watched("audit", [*RTLBENCH, "audit", "imported"], minutes and 60 * minutes)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    shared_folder = Path(sys.argv[1]).resolve()
    os.environ["RTLBENCH_CACHE"] = str(yosys_folder().parent)
    cap_memory()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        main(shared_folder, float(sys.argv[2]) if sys.argv[2:] else None)
