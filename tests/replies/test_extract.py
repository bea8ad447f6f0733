import pytest

from pytest_rtlbench.replies.extract import extract_design, extract_line

HEADER = "module TopModule(input a, input b, input c, output y);\n"
BODY = "  assign y = a & b | c & (a | b);\nendmodule"
WHOLE = HEADER + BODY
DRAFT = HEADER + "  assign y = 0;\nendmodule"
HELPER = "module vote(input p, q, r, output o);\n  assign o = p & q | r & (p | q);\nendmodule"
USES_HELPER = HEADER + "  vote v(a, b, c, y);\nendmodule"
BENCH = "module tb;\n  TopModule t(.y());\n  initial $finish;\nendmodule"

REPLIES = {
    "body": BODY,
    "whole": WHOLE,
    "crlf": f"```verilog\n{WHOLE}\n```".replace("\n", "\r\n"),
    "prose": f"Sure! This module votes.\n\n{WHOLE}\n\nThe module ends with endmodule, as asked.",
    "prose before a body": f"Here is the rest of the module:\n\n{BODY}",
    **{
        f"fence {opening}": f"Here's the code:\n{opening}\n{WHOLE}\n{opening.strip()[:3]}\nDone."
        for opening in ("```", "```verilog", "``` SystemVerilog", "```sv", "~~~v", "'''verilog")
    },
    "one-line fence": f"```verilog {WHOLE}```",
    "open fence": f"```verilog\n{WHOLE}",
    "fenced body": f"```verilog\n{BODY}\n```",
    "markers": f"[BEGIN]\n{WHOLE}\n[DONE]",
    "only the last marker": f"{WHOLE}\n[DONE]\n\nQuestion:\n",
    "markers around a fence": f"[BEGIN]\n```verilog\n{WHOLE}\n```\n[DONE]",
    "draft in reasoning": f"<think>\n```verilog\n{DRAFT}\n```\n</think>\n{WHOLE}",
    "reasoning opened by the template": f"Try\n{DRAFT}\nNo.</think>\n```\n{WHOLE}\n```",
    "header quoted first": f"Given\n```\n{HEADER}```\nwe get\n```\n{WHOLE}\n```",
    "helper after": f"{USES_HELPER}\n\n{HELPER}",
    "helper before": f"{HELPER}\n\n{USES_HELPER}",
    "helper in its own fence": f"```\n{HELPER}\n```\nand then\n```\n{USES_HELPER}\n```",
    "helper after a body": f"  vote v(a, b, c, y);\nendmodule\n{HELPER}",
    "testbench": f"```\n{WHOLE}\n\n{BENCH}\n```",
    "testbench first": f"```\n{BENCH}\n```\n```\n{WHOLE}\n```",
    "end of text": f"{BODY}<|endoftext|>{DRAFT}",
    "end of turn": f"<|im_start|>assistant\n{WHOLE}<|im_end|>",
    "runs on": f"{BODY}\n\n// Next problem\n{DRAFT}\n\nmodule half(input",
    "macro": "`define M(p, q, r) p & q | r & (p | q)\n"
    + HEADER
    + "assign y = `M(a, b, c);endmodule",
    "keyword in a comment": f"{HEADER}  // endmodule comes last\n{BODY}",
}


@pytest.mark.parametrize("name", REPLIES)
def test_the_design_is_found(starter, name):
    result = starter.check("majority3", REPLIES[name])
    assert result.passed, result


@pytest.mark.parametrize(
    ("reply", "verdict"),
    [
        ("I cannot help with that.", "no_code"),
        (f"<think>\n{WHOLE}", "no_code"),
        (WHOLE.removesuffix("endmodule"), "syntax_error"),
        (WHOLE.replace(";\nendmodule", "\nendmodule"), "syntax_error"),
        (WHOLE.replace("TopModule", "majority"), "compile_error"),
    ],
)
def test_nothing_is_repaired(starter, reply, verdict):
    assert starter.check("majority3", reply).verdict == verdict


def test_a_body_keeps_the_problems_header():
    assert extract_design(BODY, "TopModule", HEADER).header == HEADER
    assert extract_design(WHOLE, "TopModule", HEADER).header == ""


@pytest.mark.parametrize(
    ("reply", "line"),
    [
        ("\n  // a note\n\tend\nendmodule", "\tend"),
        ("// one\n// two\n", "// two"),
        ("end\r\nendmodule", "end\r"),
        ("```verilog\n  x <= 1;\n```", "  x <= 1;"),
        ("The next line is:\n```\nend\n```", "end"),
        ("<think>begin</think>\nend<|endoftext|>", "end"),
        ("", ""),
    ],
)
def test_the_next_line(reply, line):
    assert extract_line(reply) == line
