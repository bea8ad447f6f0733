"""What the three tasks share."""

from typing import NamedTuple

# A large module must not outweigh the others.
MOST_IN_A_MODULE, MOST_TRIES = 6, 16


class ProblemFolder(NamedTuple):
    """One problem's folder."""

    task_id: str
    files: dict[str, bytes]
    # The characters of a right answer.
    answer_size: int


def fenced(text: str, language: str = "verilog") -> str:
    return f"```{language}\n{text.strip()}\n```"
