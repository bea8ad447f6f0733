"""Recordings of modules with interface ports, against Verilator: python interfaces.py CONFIG SUITE.

Only Yosys reads such a module for us, so a simulator that shares no code with it plays the same
stimulus here. Verilator and a C++ compiler must be on PATH.
"""

import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from pytest_rtlbench.config.catalog import load_config
from pytest_rtlbench.importing.quick_trial import without_search
from pytest_rtlbench.judging.comparisons import recording_of
from pytest_rtlbench.judging.judge import Judge, JudgeSettings
from pytest_rtlbench.suites import open_suite
from pytest_rtlbench.verilog.hardware import hardware_text
from pytest_rtlbench.verilog.wrapper import WRAPPER, interface_ports, standalone

DRIVER = """
module driver;
  logic [{top}:0] words [{steps}], word;
  {declarations}
  {wrapper} dut (.*);
  initial begin
    $readmemh("words.hex", words);
    foreach (words[n]) begin
      word = words[n];
      {clocks}
      #1 {{{inputs}}} = word;
      #1 $display("%b", {{{outputs}}});
    end
    $finish;
  end
endmodule
"""
BUILD = "verilator --binary --timing -Wno-fatal -Wno-lint -Wno-style -O0 --top driver all.sv"


def verilators_outputs(source, recording):
    interface, size = recording.interface, recording.interface.word_bytes
    ports = (*interface.inputs, *interface.outputs)
    driver = DRIVER.format(
        top=8 * size - 1,
        steps=recording.steps,
        wrapper=WRAPPER,
        declarations=" ".join(f"logic [{port.width - 1}:0] {port.wire};" for port in ports),
        clocks=" ".join(
            f"{interface.wire(n)} = word[{interface.offset(n)}];" for n in interface.clocks
        ),
        inputs=", ".join(port.wire for port in interface.inputs),
        outputs=", ".join(port.wire for port in interface.outputs),
    )
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "all.sv").write_text(source + driver)
        Path(folder, "words.hex").write_text(recording.stimulus.hex("\n", size) + "\n")
        options = ["-MAKEFLAGS", "OPT_FAST=-O0 OPT_GLOBAL=-O0"]
        built = subprocess.run([*BUILD.split(), *options], cwd=folder, capture_output=True)
        if built.returncode:
            return None, next(x for x in built.stderr.decode().split("\n") if "rror" in x)
        ran = subprocess.run(["obj_dir/Vdriver"], cwd=folder, capture_output=True)
    return b"".join(line for line in ran.stdout.split(b"\n") if not line.strip(b"01")), ""


def compared(judge, problem):
    """The second set of parameters has the most code switched on."""
    testbench = without_search(problem.testbench).variants()[:2][-1]
    text = judge.front_end(testbench).preprocessed(testbench.reference)
    text = hardware_text(text, keeps_unique=False, keeps_checks=False)
    if not interface_ports(text, problem.module, testbench.parameters):
        return None
    recording = recording_of(judge, testbench)
    outputs, error = verilators_outputs(
        standalone(text, problem.module, testbench.parameters).source, recording
    )
    if error:
        return f"Verilator refuses it: {error}"
    if len(outputs) != len(recording.expected):
        return "Verilator ends early"
    mismatch = recording.first_mismatch(outputs)
    return f"DIFFERS: {mismatch.message}" if mismatch else f"agrees on {recording.steps:,} steps"


if __name__ == "__main__":
    config = Path(sys.argv[1])
    problems = open_suite(sys.argv[2], load_config(config, config.parent), None).designs()
    with closing(Judge(JudgeSettings())) as judge, ThreadPoolExecutor(2) as threads:
        results = threads.map(lambda problem: compared(judge, problem), problems)
        for problem, result in zip(problems, results, strict=True):
            if result:
                print(f"{problem.task_id}: {result}", flush=True)
