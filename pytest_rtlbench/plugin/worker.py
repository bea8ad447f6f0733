"""An xdist worker. All that it needs comes over a channel, so it may be on another machine."""

import pickle
from typing import Any

import msgspec
import pytest

from pytest_rtlbench.plugin.items import Runner
from pytest_rtlbench.plugin.plan import Delivery, Plan


class ChannelLink:
    """The controller, as a worker reaches it."""

    def __init__(self, channel: Any) -> None:
        self._channel = channel

    def select(self, nodeids: list[str], selection: str) -> None:
        # xdist itself tells the controller the node ids, just after this.
        self._channel.send(("selection", selection))

    def fetch(self, nodeid: str) -> Delivery:
        self._channel.send(("fetch", nodeid))
        delivery: Delivery = pickle.loads(self._channel.receive())
        return delivery


def configure_worker(config: pytest.Config, given: dict[str, Any]) -> None:
    plan = msgspec.msgpack.decode(given["plan"], type=Plan)
    config.pluginmanager.register(
        Runner(config, plan, ChannelLink(given["channel"])), "rtlbench-runner"
    )
