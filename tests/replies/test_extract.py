import random
import re

import pytest
from harness import SEEDED, read_rows
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_rtlbench.replies.design import find_design
from pytest_rtlbench.replies.line import extract_line
from pytest_rtlbench.verilog.tokens import tokens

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
    "indexes named like markers": f"[BEGIN]\n{HEADER}localparam DONE = 0, Begin = 1, END = 2;\n"
    "wire [2:0] s = {a, b, c};\nassign y = s[DONE] & s [Begin] | s[END] & (b | c);\n"
    "endmodule\n[DONE]",
    "markers in comments and strings": (
        f'{HEADER}// <think> ``` <s>\n/* [DONE] </think>\n``` */ string s = "<|im_end|>";\n{BODY}'
    ),
    "comparison like a tag": f"{HEADER}wire s = 1, unused = a<s>b;\n{BODY}",
    "url in reasoning": f'<think>{DRAFT} See https://x.y/* or 5" </think>\n{WHOLE}',
    "comment at the end of reasoning": f"<think>{DRAFT} // no</think>\n{WHOLE}",
    "echoed chat": (
        f"<|im_start|>user\nLike\n{DRAFT}<|im_end|>\n<|im_start|>assistant\n{WHOLE}<|im_end|>"
    ),
    "echoed header": f"<s>[INST] // Vote.\n{HEADER} [/INST]\n{BODY}</s>",
    "stray end of reasoning": f"<think>Hm.</think>{WHOLE}\n</think>",
    "body in single backticks": f"The rest is `{BODY.strip()}`.",
    "endmodule after the fence": f"```\n{WHOLE.removesuffix('endmodule')}```\nendmodule",
    "glued to a next problem": f"{BODY}{DRAFT}",
    "correction": f"```\n{DRAFT}\n```\nWait, that is never 1.\n```\n{WHOLE}\n```",
    "corrected helper": (
        f"```\n{USES_HELPER}\n{HELPER.replace('|', '&')}\n```\nFixed helper:\n```\n{HELPER}\n```"
    ),
    "alternative": f"```\n{WHOLE}\n```\nAlternatively, a shorter one:\n```\n{DRAFT}\n```",
    "counterexample": f"```\n{WHOLE}\n```\nA common mistake is this:\n```\n{DRAFT}\n```",
    "declarations in later fences": f"```\n{HEADER}bit_t t = `ONE;\nassign y = vote(a, b, c) & "
    f"pkg::K & t;\n"
    f"endmodule\n```\n"
    "function and package follow.\n```\nfunction vote(input p, q, r);\nvote = p & q | r & "
    "(p | q);\nendfunction\n```\n"
    "```\npackage pkg;\nlocalparam K = 1;\nendpackage\n```\n```\ntypedef logic bit_t;\n"
    "`define ONE 1\n```",
    "package for a body": (
        "```\npackage p; localparam K = 1; endpackage\n```\n```\nassign y = a + b + c > "
        "p::K;\nendmodule\n```"
    ),
    "both arms": f"`ifdef NEVER\n{DRAFT}\n`else\n{WHOLE}\n`endif\n{BENCH}",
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


def test_the_replies_that_were_lost(starter, shared):
    rows = read_rows(shared / "samples/lost.jsonl")
    assert rows
    assert [
        row["kind"] for row in rows if not starter.check(row["task_id"], row["response"]).passed
    ] == []


COMMENTS = [
    "// <think>\n",
    "/* ```\n[DONE] endmodule */",
    '// </think> <s> `x "\n',
    "/* module m; */",
]
WRAPPINGS = [
    *("{}", "```verilog\n{}\n```", "[BEGIN]\n{}\n[DONE]", "`{}`", "{}\n</think>"),
    *("<think>module TopModule; endmodule</think>{}<|im_end|>", "<s>[INST] Go. [/INST] {}</s>"),
    "Here's the module, as asked:\n\n{}\n\nIt doesn't need a \"clock\".",
]


@settings(SEEDED, max_examples=150)
@given(st.sampled_from(WRAPPINGS), st.integers(0, 2**32))
def test_any_reference_comes_out_token_for_token(starter, wrapping, seed):
    chance = random.Random(seed)
    reference = starter.reference(chance.choice(starter.task_ids)).strip()
    commented = re.sub(r"(?<=[;,(])", lambda _: chance.choice(["", "", *COMMENTS]), reference)
    found = find_design(wrapping.replace("{}", commented), "TopModule", "").answer.code
    assert [token.text for token in tokens(found)] == [token.text for token in tokens(reference)]


def test_a_body_keeps_the_problems_header():
    assert find_design(BODY, "TopModule", HEADER).answer.header == HEADER
    assert find_design(WHOLE, "TopModule", HEADER).answer.header == ""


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
