"""The process that owns the run: it hands out tasks and adds up what comes back."""

import threading
from collections import ChainMap
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any

import msgspec
import pytest

from pytest_rtlbench.errors import FatalError, RtlbenchError, explain
from pytest_rtlbench.judging.judge import TaskResult, judge_settings
from pytest_rtlbench.models.function import FunctionModel
from pytest_rtlbench.plugin.arguments import (
    plan_items,
    project_folder,
    read_settings,
    split_arguments,
)
from pytest_rtlbench.plugin.items import PAYLOAD, Runner
from pytest_rtlbench.plugin.plan import Delivery, Fault, Plan
from pytest_rtlbench.plugin.reporter import Reporter
from pytest_rtlbench.records import Key, Reply
from pytest_rtlbench.runs.run import Run
from pytest_rtlbench.support.text import visible

_LISTING_OPTIONS = (
    *("collectonly", "showfixtures", "show_fixtures_per_test"),
    *("setupplan", "setuponly", "markers", "cacheshow"),
)


@contextmanager
def _as_usage_error() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise pytest.UsageError(f"rtlbench: {visible(explain(error))}") from None


def _only_looks(config: pytest.Config) -> bool:
    """Whether pytest was asked to list things, and to run no item."""
    return any(config.getoption(name, False) for name in _LISTING_OPTIONS)


def configure_controller(config: pytest.Config) -> None:
    paths, nodeids = split_arguments(config)
    distributed = bool(config.getoption("tx", None)) and config.getoption("dist", "no") != "no"
    with _as_usage_error():
        if distributed and config.getoption("dist") == "each":
            raise RtlbenchError("--dist=each would score every item on every worker")
        settings = read_settings(config, nodeids)
        kinds = dict(ChainMap(*config.hook.pytest_rtlbench_suite_kinds()))
        function = config.hook.pytest_rtlbench_model(spec=settings.model)
        run = Run(
            settings,
            project_folder(config, settings),
            kinds=kinds,
            make_model=partial(FunctionModel, function, data=settings.data) if function else None,
        )
        config.add_cleanup(run.close)
        items = plan_items(run, nodeids, distributed=distributed)
        if not _only_looks(config):
            run.open_model()
    plan = Plan(items, judge_settings(settings), run.gated, settings.shard, paths)
    reporter = Reporter(run)
    controller = Controller(config, run, plan, reporter)
    config.pluginmanager.register(controller, "rtlbench-controller")
    config.pluginmanager.register(Runner(config, plan, controller), "rtlbench-runner")
    config.pluginmanager.register(reporter, "rtlbench-reporter")
    if distributed and config.getoption("maxschedchunk") is None:
        # xdist would give a quarter of a worker's share at once, and items differ a thousandfold.
        config.option.maxschedchunk = 2
    if not paths and config.get_verbosity() < 2 and config.getoption("tbstyle", None) != "no":
        # Where CI is set, pytest would print each whole failure again in its short summary.
        config.option.force_short_summary = True


class Controller:
    """The pytest hooks that join a `Run` to the items, with or without xdist."""

    def __init__(self, config: pytest.Config, run: Run, plan: Plan, reporter: Reporter) -> None:
        self._reporter = reporter
        self._config, self._run, self._plan = config, run, plan
        self._keys = {item.nodeid: (item.suite, item.task_id) for item in plan.items}
        self._selection = ""
        self._started = False
        self._told_fatal = threading.Lock()
        self._figures: dict[str, list[tuple[str, object]]] = {}
        # Neither execnet's receiver nor a generation slot may wait on a send to a worker.
        self._sender = ThreadPoolExecutor(1)
        config.add_cleanup(partial(self._sender.shutdown, cancel_futures=True))

    def select(self, nodeids: list[str], selection: str) -> None:
        if self._started or _only_looks(self._config):
            return
        self._started = True
        with _as_usage_error():
            if not selection or not (nodeids or self._plan.shard):
                raise RtlbenchError(
                    f"the selection matches none of the {len(self._keys):,} items. "
                    "List them with --collect-only -q."
                )
            self._run.start([self._keys[nodeid] for nodeid in nodeids], selection)

    def fetch(self, nodeid: str) -> Delivery:
        key = self._keys[nodeid]
        return self._delivery(key, self._replies(key))

    def _replies(self, key: Key) -> Future[list[Reply]]:
        if key not in self._run.left_out:
            return self._run.replies(key)
        none: Future[list[Reply]] = Future()
        none.set_result([])
        return none

    def _delivery(self, key: Key, replies: Future[list[Reply]]) -> Delivery:
        if key in self._run.left_out:
            reason = visible(self._run.left_out[key].partition("\n")[0])
            return Delivery(fault=Fault(reason, leaves_out=True))
        try:
            return Delivery(self._run.task(key, replies))
        except FatalError as error:
            return Delivery(fault=Fault(str(error), True, not self._told_fatal.acquire(False)))
        except RtlbenchError as error:
            return Delivery(fault=Fault(str(error)))
        except Exception as error:
            return Delivery(fault=Fault(explain(error), stops_run=True))

    def pytest_keyboard_interrupt(self) -> None:
        # xdist takes seconds to wind its workers down, and no request may go out meanwhile.
        self._run.stop_asking()

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        channel = node.gateway.newchannel()
        channel.setcallback(partial(self._heard, channel.send))
        local = bool(node.gateway.spec.popen)
        sharing = node.workerinput["workercount"]
        judge = msgspec.structs.replace(self._plan.judge, local=local, sharing=sharing)
        plan = msgspec.structs.replace(self._plan, judge=judge)
        node.workerinput["rtlbench"] = {"plan": msgspec.msgpack.encode(plan), "channel": channel}

    def _heard(self, send: Callable[[bytes], None], message: tuple[str, str]) -> None:
        kind, value = message
        if kind == "selection":
            self._selection = value
            return
        key = self._keys[value]

        def answer(replies: Future[list[Reply]]) -> None:
            try:
                packed = msgspec.msgpack.encode(self._delivery(key, replies))
            except Exception as error:
                # The worker would wait for ever.
                packed = msgspec.msgpack.encode(
                    Delivery(fault=Fault(f"internal error: {error!r}", True))
                )
            send(packed)

        self._replies(key).add_done_callback(lambda done: self._sender.submit(answer, done))

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: Sequence[str]) -> None:
        self.select([nodeid for nodeid in ids if nodeid in self._keys], self._selection)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if payload := report.__dict__.pop(PAYLOAD, None):
            judged = msgspec.msgpack.decode(payload, type=TaskResult)
            try:
                figures = self._run.record(self._keys[report.nodeid], judged)
            except RtlbenchError as error:
                self._reporter.stop(error)
            else:
                self._figures[report.nodeid] = list(figures.items())
        elif report.when == "teardown":
            # JUnit takes a test case's properties from this report.
            report.user_properties += self._figures.pop(report.nodeid, [])

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_terminal_summary(self, terminalreporter: Any) -> Generator[None, None, None]:
        # For each failure, pytest searches all setup and teardown reports for printed output.
        # That takes minutes with ten thousand misses, so the silent ones of our items go first.
        if reports := terminalreporter.stats.get(""):
            reports[:] = [r for r in reports if r.sections or r.nodeid not in self._keys]
        yield
