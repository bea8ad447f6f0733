"""A design among other blocks: commands, outlines and ports, in one file or in several."""

import pytest

from pytest_rtlbench.records import File, Reply
from pytest_rtlbench.replies.design import find_design
from pytest_rtlbench.replies.files import files_in_text

HEADER = "module count(input clk, rst, output logic [3:0] n, output top);\n"
BODY = """  /* It wraps. */
  always @(posedge clk)
    if (rst) n <= 0;
    else n <= n + 1;
  assign top = &n;
endmodule
"""
DESIGN = HEADER + BODY
PORTS = "module count(clk, rst, n, top);\n  input clk, rst;\n  output [3:0] n;\n  output top;\n"
fenced = "```verilog\n{}```\n".format


def outline(logic):
    return fenced(f"{HEADER}{logic}\nendmodule\n")


OTHERS = {
    "wildcard": "```sh\niverilog rtl/*.sv\n```\n",
    "wildcards": "```sh\nls src/**/*.v /*.sv\nrm -r build*/\n```\n",
    "wildcard in prose": "Compile rtl/*.sv with the rest.\n",
    "comment in prose": "Comments start with /* here.\n",
    "comment that is cut": fenced("wire spare; /* and so on\n"),
    "ports": fenced(f"{PORTS}endmodule\n"),
    "declarations": outline("localparam TOP = 15;\nlogic [3:0] next = 0;\n// logic goes here"),
    "empty process": outline("logic a;\nalways @(posedge clk) begin\nif (n <= 3) begin end\nend"),
    "empty branch": outline("always @(posedge clk) if (rst) n <= 0; else begin\n// count\nend"),
    "comment with dots": outline("// ... the counter ...\nassign top = &n;"),
    "comment at the end": outline("assign top = &n;\n// Then the counter."),
    "comment for a value": outline("always @(posedge clk) n <= /* next */;"),
    "words for a value": outline("always @(posedge clk) n <= <next value>;"),
    "question marks": outline("assign top = ???;"),
    "dots": outline("always @(posedge clk) n <= ...;"),
}


def found(reply, header=""):
    return find_design(reply, "count", header).answer.code.strip()


@pytest.mark.parametrize("name", OTHERS)
@pytest.mark.parametrize("design", [DESIGN, fenced(DESIGN), f"[BEGIN]\n{DESIGN}[DONE]\n"])
def test_another_block_does_not_hide_the_design(name, design):
    other = OTHERS[name]
    for reply in (
        f"{other}\nHere it is:\n{design}",
        f"{design}\nThe updated notes:\n{other}",
        f"{other}\n{design}\n{other}",
    ):
        assert found(reply) == DESIGN.strip(), reply


def test_a_body_wins_over_an_outline():
    for other in (OTHERS["ports"], OTHERS["wildcard"], fenced("reg a;\n// logic\nendmodule\n")):
        assert found(f"{other}Filled in:\n{fenced(BODY)}", HEADER) == BODY.strip()


@pytest.mark.parametrize(
    "logic",
    [
        "assign top = &n;",
        "assign top = 0;\n// That is all.",
        "always @(posedge clk) if (rst) n <= 1; else begin /* hold */ end",
        "always @(posedge clk) n++;",
        "logic a;\nalways @(posedge clk) n <= (n + 1;",
        "logic a;\nwire top = 1;",
        "and (top, rst, clk);",
        "logic a;\n`COUNT(n)",
    ],
)
def test_the_first_real_design_counts_however_wrong_it_is(logic):
    assert logic in found(f"{outline(logic)}Another:\n{fenced(DESIGN)}")


SKETCHES = [
    "always @(posedge clk) begin\nif (rst) n <= 4'b0000;\n// then count\nend",
    "assign top = n == 15;\n// and the register",
    "// The register goes here.\nassign top = n == 15;",
    "assign top = 1'b1; // placeholder",
    "always @(posedge clk) n <= n; // TODO",
    "always @(posedge clk) if (rst) n <= '0; else begin\n// count\nend\nassign top = (&n);",
]


@pytest.mark.parametrize("logic", SKETCHES)
@pytest.mark.parametrize("words", ["", "All together:\n"])
def test_an_outline_gives_way_however_it_is_spelt(logic, words):
    assert found(outline(logic) + words + fenced(DESIGN)) == DESIGN.strip()
    assert found(fenced(f"{logic}\nendmodule\n") + words + fenced(BODY), HEADER) == BODY.strip()
    reply = Reply(outline(logic) + words + fenced(DESIGN) + fenced(PACKAGE))
    assert files_in_text(reply, PATHS, [])[PATHS[0]] == DESIGN


@pytest.mark.parametrize("comment", ["// TODO: tidy up", "// Done."])
def test_a_comment_does_not_make_an_outline_of_a_design_that_uses_all_its_ports(comment):
    first = DESIGN.replace("n + 1", "n + 2").replace("endmodule", f"{comment}\nendmodule")
    assert found(fenced(first) + fenced(DESIGN)) == first.strip()


@pytest.mark.parametrize(
    ("words", "is_a_correction"),
    [
        ("For a step of two, use this instead:", False),
        ("If the step should be two, write:", False),
        ("It counts by one. To count by two instead:", False),
        ("Use this instead when the step is two:", False),
        ("**Note:** if steps of two are needed, here is the updated module:", False),
        ("That counts by one. Use this instead:", True),
        ("The step should be two:", True),
        ("Here is the updated module:", True),
        ("Oops. To count by two, use this instead:", True),
        ("To fix the step:", True),
    ],
)
def test_a_version_for_another_case_is_no_correction(words, is_a_correction):
    second = DESIGN.replace("n + 1", "n + 2")
    wanted = second if is_a_correction else DESIGN
    assert found(f"{fenced(DESIGN)}{words}\n{fenced(second)}") == wanted.strip()


def test_a_real_comment_may_hold_a_fence_or_an_old_module():
    old = f"/*\n{HEADER}assign top = 0;\nendmodule\n*/\n"
    assert found(fenced(old + DESIGN)) == DESIGN.strip()
    documented = DESIGN.replace("It wraps.", "Use:\n```\ncount c(.*);\n```\n")
    assert found(fenced(documented)) == documented.strip()


def test_a_base_model_is_not_stopped_after_the_ports(starter):
    ports = "module TopModule(a, b, c, y);\n  input a, b, c;\n  output y;\nendmodule\n"
    assert starter.check(
        "majority3", f"{ports}\n// In full:\n{starter.reference('majority3')}"
    ).passed


PATHS = ["rtl/count.sv", "rtl/sizes.sv"]
PACKAGE = "package sizes;\n  localparam W = 4;\nendpackage\n"
GUARDED = f"`ifndef SIZES\n{PACKAGE}`endif\n"


@pytest.mark.parametrize("raw", [False, True])
@pytest.mark.parametrize(
    ("top", "package"),
    [
        (DESIGN, PACKAGE),
        (f"import sizes::*;\n{DESIGN}", GUARDED),
        (f"// rtl/count.sv\n{DESIGN}", f"// rtl/sizes.sv\n{PACKAGE.replace('sizes', 'widths')}"),
    ],
)
def test_several_files_in_plain_code(top, package, raw):
    text = f"Here are both.\n\n{package}{top}\nThat is all." if raw else package + top
    assert files_in_text(Reply(text, raw), PATHS, []) == dict(
        zip(PATHS, (top, package), strict=True)
    )


def test_plain_code_whose_names_are_not_those_of_the_files():
    paths, reply = ["rtl/a.sv", "rtl/b.sv"], Reply(PACKAGE + DESIGN, raw=False)
    shown = [File("rtl/a.sv", f"{PORTS}endmodule"), File("rtl/b.sv", PACKAGE)]
    assert files_in_text(reply, paths, shown) == {"rtl/a.sv": DESIGN, "rtl/b.sv": PACKAGE}
    assert files_in_text(reply, paths, []) == {"rtl/a.sv": reply.text, "rtl/b.sv": ""}
    assert files_in_text(Reply("I cannot do that.", raw=False), paths, []) == {}


@pytest.mark.parametrize("name", ["wildcard", "ports", "empty branch"])
def test_another_block_does_not_hide_one_of_several_files(name):
    reply = Reply(OTHERS[name] + fenced(DESIGN) + fenced(PACKAGE) + "Updated:\n" + OTHERS[name])
    assert files_in_text(reply, PATHS, []) == dict(zip(PATHS, (DESIGN, PACKAGE), strict=True))
