import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec

import pytest
from harness import RIGHT, ROOT, WRONG

from pytest_rtlbench import Reward, RtlbenchError, check_against, load_suite, pass_at_k, score_lines


def test_it_works_without_importing_pytest(project):
    script = (
        "import sys, pytest_rtlbench as rtlbench\n"
        "suite = rtlbench.load_suite('starter')\n"
        "print(suite.check('parity8', suite.reference('parity8')).verdict, 'pytest' in sys.modules)"
    )
    assert project.run(sys.executable, "-c", script).out == "pass False\n"
    project.assert_nothing_is_left()


def test_threads_share_one_benchmark(starter):
    with ThreadPoolExecutor(8) as threads:
        results = threads.map(starter.check, ["majority3"] * 40, [RIGHT, WRONG] * 20)
        assert [result.passed for result in results] == [True, False] * 20


def test_the_reward_as_trl_calls_it_after_pickling(starter):
    assert starter.check("majority3", RIGHT).passed
    reward = pickle.loads(pickle.dumps(Reward(starter)))
    chat = [{"role": "assistant", "content": f"```\n{starter.reference('parity8')}```"}]
    task_ids = ["majority3", "parity8", "majority3"]
    rewards = reward(prompts=[""] * 3, completions=[WRONG, chat, RIGHT], task_id=task_ids, extra=1)
    assert rewards == [0.0, 1.0, 1.0] and reward.__name__ == "rtlbench_starter"
    with pytest.raises(ValueError, match="task_id"):
        reward(prompts=[""], completions=[RIGHT])


def test_lines():
    assert score_lines(["a  b", "abcd"], ["a b\r", "abce"]) == {"em": 50, "es": 75}
    suite = load_suite("starter_repo")
    assert suite.check("0000", suite.reference("0000") + "\nmore").es == 100
    assert suite.prompt("0000").startswith("// Repo Name: ")


def test_bad_arguments(starter):
    with pytest.raises(RtlbenchError, match="Did you mean 'majority3'"):
        starter.check("majority", RIGHT)
    with pytest.raises(ValueError, match="k=5"):
        pass_at_k(2, 1, 5)


@pytest.mark.slow
def test_as_ray_tasks(project, short_temp, require):
    require(find_spec("ray"), "ray")
    script = f"""
import ray, pytest_rtlbench
ray.init("local", num_cpus=2, include_dashboard=False, _node_ip_address="127.0.0.1")
check = ray.remote(lambda suite, reply: suite.check("majority3", reply))
suite = ray.put(pytest_rtlbench.load_suite("starter"))
print([r.verdict for r in ray.get([check.remote(suite, r) for r in {[RIGHT, WRONG] * 3!r}])])
"""
    project.env["RAY_USAGE_STATS_ENABLED"] = "0"
    ran = project.run(sys.executable, "-c", script)
    assert str(["pass", "mismatch"] * 3) in ran.out, ran.text


def test_unwinnable_problems_can_be_left_out():
    rows = load_suite("rows", config=ROOT / "examples/own_designs/benchmarks.yaml")
    assert (rows.task_ids[-1], rows.winnable_ids) == ("broken", ["inverter", "larger"])


def test_256_errors_are_a_compile_error_though_the_compilers_status_is_0():
    header = "module m (input a, output y);\n"
    reply = header + "always @* y = a;\n" * 256 + "endmodule"
    assert check_against(f"{header}assign y = !a; endmodule", reply).verdict == "compile_error"
