"""ChipBench: several folders in VerilogEval v2's layout, whose prompts may hold helper modules."""

import re
from collections.abc import Iterator
from pathlib import Path

from pytest_rtlbench.config.catalog import Sampling
from pytest_rtlbench.problems import DesignProblem
from pytest_rtlbench.records import Answer, File, Reply
from pytest_rtlbench.replies.files import fences
from pytest_rtlbench.replies.stopping import final_design
from pytest_rtlbench.suites.verilogeval_v2 import VerilogEvalV2, names_in, parts_of, testbench_of
from pytest_rtlbench.verilog.layout import blanked
from pytest_rtlbench.verilog.modules import module_names, modules
from pytest_rtlbench.verilog.tokens import declares_module

_TOP, _REFERENCE = "TopModule", "RefModule"
# The folders of debugging problems repeat each other's names. The one-shot ones are not read.
_DEBUGGING, _WITH_AN_EXAMPLE = "dataset_debug_zero_shot_", "dataset_debug_one_shot_"
_MACRO = re.compile(r"^[ \t]*`define[ \t]+(\w+).*", re.MULTILINE)
_MACROS = "macros.sv"


class ChipBench(VerilogEvalV2):
    """The ChipBench suites. Unlike upstream, the design and the reference share no helpers."""

    # Its longest reference has about 3,000 tokens.
    sampling = Sampling(temperature=0.8, top_p=0.95, top_k=0, max_tokens=4096)
    script = "chipbench", "c539d9e088aa2d0cb3b59b7848f3ded99c7f48e74ecddfe6fbd9e0230f4ecac2"

    def read(self) -> Iterator[DesignProblem]:
        for folder in sorted(self.path.glob("dataset_*")):
            if not folder.name.startswith(_WITH_AN_EXAMPLE):
                yield from (_problem(folder, name) for name in names_in(folder))

    def answer(self, problem: DesignProblem, reply: Reply) -> Answer:
        """A helper from the prompt is supplied, unless the reply has its own version."""
        code = reply.text
        if reply.raw:
            shown = "\n".join(fence.code for fence in fences(problem.question))
            code = final_design(problem, reply.text, shown).answer.code
        supplied = problem.required_reference().given
        lacking = (file for file in supplied if not declares_module(code, Path(file.name).stem))
        return Answer.of(code, given=tuple(lacking))


def _problem(folder: Path, name: str) -> DesignProblem:
    question, reference, test = parts_of(folder, name)
    provided = _provided_files(question)
    own = module_names(reference)
    solution = re.sub(rf"\b{_REFERENCE}\b", _TOP, reference)
    for helper in reversed(modules(solution)):
        if f"{helper.name}.sv" in provided:
            solution = solution[: helper.start] + solution[helper.end :]
    # A reference is compiled after its testbench, and a design before it.
    used = set(re.findall(r"`(\w+)", solution))
    macros = [f"{found[0]}\n" for found in _MACRO.finditer(test) if found[1] in used]
    solution = "".join(macros) + solution
    borrowed = [text for file, text in provided.items() if Path(file).stem not in own]
    source = f"{test}\n{_with_private_helpers(reference, borrowed)}"
    given = tuple(File(*pair) for pair in provided.items())
    testbench = testbench_of(source, Answer.of(solution, given=given))
    if folder.name.startswith(_DEBUGGING):
        name = f"{folder.name.removeprefix(_DEBUGGING)}-{name}"
    return DesignProblem(name, question, testbench, module=_TOP, tags=(folder.name,))


def _provided_files(question: str) -> dict[str, str]:
    """The prompt's macros, and its first version of each module other than the top one."""
    macros = [found[0] for found in _MACRO.finditer(question)]
    files = {_MACROS: "\n".join(macros) + "\n"} if macros else {}
    for fence in fences(question):
        for module in modules(fence.code):
            if module.name != _TOP:
                files.setdefault(f"{module.name}.sv", fence.code[module.start : module.end] + "\n")
    return files


def _with_private_helpers(reference: str, borrowed: list[str]) -> str:
    """Otherwise a design's helper would clash with the reference's, or decide what is expected."""
    source = "\n".join([*borrowed, reference])
    for name in set(module_names(source)) - {_REFERENCE}:
        places = [found.start() for found in re.finditer(rf"\b{name}\b", blanked(source))]
        for place in reversed(places):
            source = f"{source[:place]}{_REFERENCE}_{source[place:]}"
    return source


SUITE = ChipBench
