"""VerilogEval v2's own wording, read as data from its script. The script is never run."""

import ast
from pathlib import Path
from typing import NamedTuple

from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.support.files import read_text

SCRIPT = "scripts/sv-generate"


class Wording(NamedTuple):
    """Upstream's sentences for one task, and its way of putting them together."""

    system: str
    # What stands before a problem to complete, and after a specification.
    prefix: str
    suffix: str

    def code_completion(self, examples: str, problem: str) -> str:
        """Every line above the module's header becomes a comment."""
        lines = problem.splitlines()
        header = next((n for n, line in enumerate(lines) if "module TopModule" in line), len(lines))
        text = [f"// {line}" for line in lines[:header]]
        for line in lines[header:]:
            text.append(f"\n{line}" if "module TopModule" in line else line)
        return examples + self.prefix + "\n".join(text)

    def spec_to_rtl(self, examples: str, problem: str) -> str:
        return f"{examples}\nQuestion:\n{problem.strip()}\n{self.suffix}\nAnswer:\n"


def read_wording(script: Path, *, has_header: bool) -> Wording:
    task = "code-complete-iccad2023" if has_header else "spec-to-rtl"
    try:
        values = {
            ast.unparse(statement.targets[0]): statement.value
            for statement in ast.parse(read_text(script)).body
            if isinstance(statement, ast.Assign)
        }
        messages = ast.literal_eval(values[f"prompts[{task!r}]"])
        suffix = ast.literal_eval(values["prompt_no_explain_suffix"])
        return Wording(messages["system_msg"], messages["prompt_prefix"], suffix)
    except (SyntaxError, ValueError, KeyError, TypeError):
        raise RtlbenchError(
            f"{script} does not hold VerilogEval v2's prompts. Use the file of the pinned commit."
        ) from None
