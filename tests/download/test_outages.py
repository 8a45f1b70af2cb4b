"""Whether a host or the network is blamed for silence, on a clock that the test sets."""

from types import SimpleNamespace

import pytest
from scrapy.http import Response

from focused.base.executor import Executor
from focused.base.limits import MAX_WAIT_SECONDS
from focused.download import outages as module
from focused.download.outages import DOUBT_SECONDS, PROBE_SECONDS, PROBES_PER_LINK, Outages


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=100.0)
    monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: clock.now))
    return clock


@pytest.fixture
def blamed():
    return []


@pytest.fixture
def outages(clock, blamed):
    """Two hosts have answered, and a third has not."""
    outages = Outages(Executor(), lambda url: 0.0, lambda url: None, lambda line: None)
    for host in "ab":
        outages.answered(f"http://{host}.test/", clock.now, is_well=True)
    clock.now += 1
    outages.unanswered("http://silent.test/", clock.now, blamed.append)
    return outages


def probe(outages, clock, *, is_answered):
    clock.now += max(DOUBT_SECONDS, PROBE_SECONDS)
    request = outages.probe()
    request.callback(Response(request.url) if is_answered else TimeoutError())
    return request.url


def test_a_silent_host_is_blamed_once_a_later_request_is_answered(outages, clock, blamed):
    outages.answered("http://a.test/", clock.now - 0.5, is_well=True)
    assert blamed == []
    outages.answered("http://a.test/", clock.now + 0.5, is_well=True)
    assert blamed == [True]


def test_a_silent_host_is_blamed_if_a_witness_answers(outages, clock, blamed):
    assert outages.probe() is None
    assert probe(outages, clock, is_answered=True) == "http://b.test/robots.txt"
    assert (blamed, outages.is_in_doubt) == ([True], False)


def test_two_silent_witnesses_mean_that_the_network_is_down(outages, clock, blamed):
    asked = {probe(outages, clock, is_answered=False) for _ in range(2)}
    assert (len(asked), blamed, outages.is_down) == (2, [False], True)
    clock.now += MAX_WAIT_SECONDS + 1
    assert outages.has_lasted


def test_one_link_is_tried_now_and_then_until_the_network_is_back(outages, clock):
    for _ in range(2 + PROBES_PER_LINK):
        probe(outages, clock, is_answered=False)
    assert [outages.may_try_a_link() for _ in range(2)] == [True, False]
    probe(outages, clock, is_answered=True)
    assert outages.may_try_a_link()
