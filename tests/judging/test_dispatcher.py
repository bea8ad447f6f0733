"""Spreading a problem's samples over threads."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from pytest_rtlbench.judging.cache import Cache
from pytest_rtlbench.judging.dispatcher import Dispatcher
from pytest_rtlbench.records import Answer, File


def test_work_may_ask_for_more_work_when_no_thread_is_free():
    answers = [Answer((File("design.sv", f"module m{n}; endmodule"),)) for n in range(2)]
    dispatcher = Dispatcher(Cache(None, ""), 1, 1)

    def outer(answer, _):
        return dispatcher.judge_unique("inner", [answer], str, lambda each, _: each.code)[0]

    # The dispatcher is closed first, which would end a wait for ever.
    with ThreadPoolExecutor(1) as thread, closing(dispatcher):
        found = thread.submit(dispatcher.judge_unique, "outer", answers, str, outer)
        assert found.result(timeout=20) == [answer.code for answer in answers]
