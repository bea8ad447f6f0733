"""Constructs that teams write every day, and that no one reader takes in every form."""

import pytest

pytestmark = pytest.mark.usefixtures("usual_cache")

HEADER = "module m(input clk, rst, input [3:0] a, b, output logic [3:0] y);\n"
# Icarus refuses this, so that the rest must be translated.
REFUSED = "struct packed {logic p, q;} s; assign s = '{p: 0, default: 1};\n"
MIX = "function [3:0] mix(input [3:0] v); mix = v ^ b; endfunction\n"
CASES = {
    "unique if": (
        "always_comb unique if (a == 0) y = b; else if (a == 1) y = ~b; else y = 0;",
        "assign y = a == 0 ? b : a == 1 ? ~b : 0;",
    ),
    "break": (
        "always_comb begin y = 4; foreach (a[n]) if (a[n]) begin y = n; break; end end",
        "assign y = a[3] ? 3 : a[2] ? 2 : a[1] ? 1 : a[0] ? 0 : 4;",
    ),
    "an assignment's function reads a signal": (f"{MIX} assign y = mix(a);", "assign y = a ^ b;"),
    "a process's function reads a signal": (f"{MIX} always @* y = mix(a);", "assign y = a ^ b;"),
    "functions set signals": (
        """logic [3:0] next;
        function void hold(); next = y; endfunction
        function automatic logic add(logic [3:0] v); next = next + v; return v[0]; endfunction
        logic is_odd;
        always_comb begin hold(); is_odd = add(a); if (is_odd) next = b; end
        always_ff @(posedge clk) y <= rst ? 0 : next;""",
        "always_ff @(posedge clk) y <= rst ? 0 : a[0] ? b : y + a;",
    ),
}


@pytest.mark.parametrize("beside", ["", REFUSED], ids=["alone", "translated"])
@pytest.mark.parametrize("case", CASES)
def test_a_reference_means_its_hardware(one_problem, case, beside):
    reference, plain = (f"{HEADER}{beside}{body}\nendmodule" for body in CASES[case])
    suite = one_problem({"m.sv": reference})
    assert suite.check("p", plain).passed
    assert suite.check("p", reference.replace("endmodule", "wire unused; endmodule")).passed
    assert (
        suite.check("p", plain.replace("y = ", "y = 4 + ").replace("y <= ", "y <= 1 + ")).verdict
        == "mismatch"
    )


def test_a_design_alone_gets_no_such_liberty(one_problem):
    suite = one_problem({"m.sv": f"{HEADER} assign y = a ^ b; endmodule"})
    assert suite.check("p", f"{HEADER}{MIX} assign y = mix(a); endmodule").verdict == "mismatch"
