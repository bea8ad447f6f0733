"""What a reward pays for real modules in which one parameter is replaced by its default.

usage: python measurements/hard_coding.py BENCHMARKS.YAML SUITE [TASK_ID...]
"""

import sys
import warnings
from collections import Counter

from pytest_rtlbench import Reward, load_suite
from pytest_rtlbench.rewards.reward import Rollout
from pytest_rtlbench.verilog.modules import find_module
from pytest_rtlbench.verilog.parameters.survey import free_parameters
from pytest_rtlbench.verilog.tokens import tokens


def hard_coded(code, top):
    """Give each parameter that the body uses, and the module with the default in its place."""
    module = find_module(code, top)
    for parameter in free_parameters(code, top):
        uses = [
            token
            for before, token in zip(tokens(code), tokens(code)[1:], strict=False)
            if token.text == parameter.name and module.header_end < token.start < module.end
            if before.text not in (".", "parameter")
        ]
        changed = code
        for token in reversed(uses):
            changed = f"{changed[: token.start]}{parameter.value}{changed[token.end :]}"
        if uses:
            yield parameter.name, changed


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    suite, counts = load_suite(sys.argv[2], config=sys.argv[1]), Counter()
    for task_id in sys.argv[3:] or suite.task_ids:
        code = suite.reference(task_id)
        replies = dict(hard_coded(code, suite._problem(task_id).module))
        replies["a copy"] = code.replace("endmodule", "wire spare; endmodule")
        rollouts = [Rollout("", reply) for reply in replies.values()]
        scores = Reward(suite)._scores(suite._suite, task_id, rollouts)
        *verdicts, of_the_copy = (score.verdict for score in scores)
        counts.update([*verdicts, f"a right copy: {of_the_copy}"])
        paid = [name for name, verdict in zip(replies, verdicts, strict=False) if verdict == "pass"]
        print(task_id, of_the_copy, dict(Counter(verdicts)), "paid:", *paid, flush=True)
    print(dict(counts))
