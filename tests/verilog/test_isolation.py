"""slang, when a worker's threads first need it at the same moment."""

import subprocess
import sys

SCRIPT = """
import sys, threading
from pytest_rtlbench.verilog.modules import has_delays
from pytest_rtlbench.verilog.tokens import tokens

sys.setswitchinterval(1e-6)
threading.Thread(target=tokens, args=["module m; endmodule"]).start()
while "pyslang" not in sys.modules:
    pass
print(has_delays("module m; initial #1; endmodule"))
"""


def test_a_thread_waits_while_another_is_still_importing_slang():
    ran = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True, timeout=60)
    assert ran.stdout == "True\n", ran.stderr


def test_a_failure_under_a_low_limit_of_the_users_shell_is_no_fault_of_the_text():
    script = "from pytest_rtlbench.verilog.modules import modules\nmodules('wire w;' * 2_000_000)"
    command = ["sh", "-c", 'ulimit -d 400000; exec "$@"', "sh", sys.executable, "-c", script]
    ran = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert "ToolError: a tool failed, and may have met this shell's `ulimit -d`" in ran.stderr
