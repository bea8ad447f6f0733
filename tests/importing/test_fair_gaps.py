"""A gap is used only if the prompt shows the constants that it needs."""

import pytest

pytestmark = pytest.mark.usefixtures("usual_cache")

MIXER = """module mixer(input [7:0] a, output [7:0] secret, output [7:0] told);
  assign secret = a ^ 8'h6d;

  // The key is 0x35.
  assign told = a ^ 8'h35;
endmodule
"""


def test_a_gap_with_a_magic_number_makes_no_problem(project):
    project.write("repo/mixer.v", MIXER)
    ran = project.rtlbench("import", "repo", "--out=out", "--task=complete")
    made = [path.name for path in (project / "out/imported").iterdir() if path.is_dir()]
    assert made == ["mixer-complete-told"], ran.text
