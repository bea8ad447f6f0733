"""Finding the predicted line in a reply."""

from pytest_rtlbench.replies.blocks import FENCE
from pytest_rtlbench.replies.code_items import SENTENCE
from pytest_rtlbench.replies.markers import final_text


def extract_line(reply: str) -> str:
    """RTL-Repo's rule: the first line that is not blank or a comment, else the last comment."""
    lines = [line for line in final_text(reply).raw.split("\n") if line.strip()]
    # A chat model may put the line in a fence, and a sentence before that.
    start = 1 if len(lines) > 1 and SENTENCE.fullmatch(lines[0]) else 0
    if lines and lines[start].lstrip().startswith("```"):
        inside = FENCE.split("\n".join(lines[start:]))[1]
        lines = [line for line in inside.split("\n") if line.strip()]
    code = (line for line in lines if not line.strip().startswith("//"))
    return next(code, lines[-1] if lines else "")
