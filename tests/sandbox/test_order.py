"""Who gets the next free process."""

from concurrent.futures import ThreadPoolExecutor

from pagehound.sandbox.pool import _Idle, served_first
from tests.serving import until


def test_callers_are_served_in_order_after_one_that_goes_first():
    idle = _Idle()

    def get(first):
        served_first.set(first)
        return idle.get(60)

    with ThreadPoolExecutor(3) as pool:
        calls = []
        for first in (False, False, True):
            calls.append(pool.submit(get, first))
            until(lambda: len(idle._waiting) == len(calls))
        for process in "abc":
            idle.put(process)
            until(idle.empty)
    assert [call.result() for call in calls] == ["b", "c", "a"]
    assert idle.get(0) is None
