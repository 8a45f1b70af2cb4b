"""One contract for every store."""

import random
import time
from contextlib import closing
from dataclasses import replace
from math import inf

import numpy as np
import pytest

from focused.distributed.store import SharedStore
from focused.extraction.document import Link
from focused.frontier.base import Ending, Entry, Rule, Wait
from focused.links.examples import FetchOutcome, TrainingExample
from focused.links.records import LINK_RECORD
from focused.store.base import Outcome
from focused.store.formats import CURRENT
from focused.store.pages import Page, Status
from focused.store.sqlite.database import LOG_BYTES, connect
from focused.store.sqlite.links import StoredLinks
from focused.store.sqlite.store import LocalStore
from tests.programs import needs_redis

ANY = Rule(per_host=10**6)
A, B = "http://a.test/", "http://b.test/"


@pytest.fixture(params=["local", "cold", pytest.param("shared", marks=needs_redis)])
def opened(request, tmp_path):
    """Open the same store, as often as wanted."""
    stores = []

    def opened(**options):
        if request.param != "shared":  # in a cold one, most links are on disk only
            stores.append(LocalStore(tmp_path, **options, **{"hot": 20} if request.param == "cold" else {}))
        else:
            stores.append(SharedStore(request.getfixturevalue("redis").url, "birds", **options))
        return stores[-1]

    yield opened
    for store in stores:
        store.close()


@pytest.fixture
def store(opened):
    return opened()


def carried(link_features):
    return link_features["carried"].astype(float)


def offer(store, scores, parent="http://parent.test/"):
    link_features = np.zeros(len(scores), LINK_RECORD)
    link_features["carried"], link_features["parents"] = list(scores.values()), 1
    before = store.frontier.waiting()
    store.frontier.offer([Link(url, f"to {url}", payload="{}") for url in scores], parent, link_features, carried)
    return store.frontier.waiting() - before


def fetched(url, relevance=1.0, **more):
    page = Page(url=url, relevance=relevance, text="é\0", headers={"etag": "1"}, body_key="k", attributes=[0.5])
    example = TrainingExample(fetch_outcome=FetchOutcome.PAGE, url=url, link_features=np.zeros(1, LINK_RECORD))
    return Outcome(ending=Ending.FETCHED, page=page, example=example, **more)


def drain(store, rule=ANY):
    urls = []
    while isinstance(lease := store.frontier.lease(rule), Entry):
        urls.append(lease.url)
        assert store.record.complete(lease, fetched(lease.url))
    return urls


def test_links_come_out_best_first_across_hosts_and_only_once(store):
    draw = random.Random(0)
    scores = {f"http://h{min(draw.randrange(9), 3)}.test/{n}": -float(n) for n in draw.sample(range(2500), 2500)}
    assert offer(store, scores) == 2500
    assert drain(store) == sorted(scores, key=scores.get, reverse=True)
    assert offer(store, scores) == store.frontier.waiting() == 0


def test_a_second_parent_adds_evidence_and_lifts_a_dropped_link(store):
    rule = Rule(floor=-1)
    offer(store, {A: -5})
    assert (store.frontier.lease(rule), store.frontier.waiting(), store.frontier.waiting(-1)) == (Wait(inf), 1, 0)
    assert offer(store, {A: -0.5}, parent=B) == 0
    lease = store.frontier.lease(rule)
    assert (lease.score, lease.link_features["parents"][0]) == (-0.5, 2)
    assert (lease.anchor, lease.parent_url, lease.payload) == (f"to {A}", "http://parent.test/", "{}")


def test_rescoring_in_bounded_steps_reaches_every_link(store):
    offer(store, {f"{A}{n}": -float(n) for n in range(1000)})
    sizes = []
    for _ in range(150):
        store.frontier.rescore(
            lambda link_features: sizes.append(len(link_features)) or -1000 - carried(link_features), 100
        )
    assert max(sizes) <= 150
    assert drain(store, replace(ANY, max_pages=2)) == [f"{A}999", f"{A}998"]


@pytest.mark.parametrize(("other", "pause", "waits"), [(-1.5, 1, False), (-5, 1, True), (-5, 60, False)])
def test_a_ready_link_goes_unless_a_far_better_one_is_due_soon(store, other, pause, waits):
    offer(store, {A: -1, B: other})
    store.frontier.pause("a.test", pause)
    lease = store.frontier.lease(Rule(margin=1, patience=2))
    assert 0 < lease.seconds <= 1 if waits else lease.url == B


@pytest.mark.parametrize(("other", "bar", "waits"), [(-1.5, -1, True), (-1.1, -1, False), (-1.5, -2, False)])
def test_a_middling_link_waits_only_while_plenty_of_better_ones_do(store, other, bar, waits):
    offer(store, {A: -1, B: other})
    store.frontier.pause("a.test", 1)
    assert [store.frontier.score_at(rank) for rank in (1, 2, 3)] == pytest.approx([-1, other, -inf])
    assert isinstance(store.frontier.lease(Rule(margin=1, bar=bar, margin_below_bar=0.2)), Wait) == waits


def test_a_claimed_link_is_leased_whatever_its_host_is_doing(store):
    offer(store, {A: -1, f"{A}2": -2})
    store.frontier.lease(Rule())
    assert (store.frontier.claim(A), store.frontier.claim(B)) == (None, None)
    assert store.record.complete(store.frontier.claim(f"{A}2"), fetched(f"{A}2"))
    offer(store, {f"{A}3": -1})
    assert store.frontier.lease(Rule()) == Wait(inf)


def test_a_host_serves_one_lease_at_a_time_and_then_rests(store):
    offer(store, {A: -1, f"{A}2": -2})
    lease = store.frontier.lease(Rule())
    assert store.frontier.lease(Rule()) == Wait(inf)
    store.frontier.release(lease, 0.2, attempted=True)
    wait = store.frontier.lease(Rule())
    assert 0 < wait.seconds <= 0.2
    time.sleep(wait.seconds + 0.01)
    again = store.frontier.lease(Rule())
    assert (again.url, again.attempts) == (A, 1)
    store.record.complete(again, fetched(A, pause=100))
    assert store.frontier.lease(Rule()).seconds == pytest.approx(100, abs=5)


def test_a_vacated_host_is_asked_again_while_the_lease_still_counts(store):
    offer(store, {f"{A}{n}": -float(n) for n in range(4)})
    rule = Rule(max_per_host=2)
    first = store.frontier.lease(rule)
    for _ in range(2):
        store.frontier.vacate(first)
    second = store.frontier.lease(rule)
    assert store.record.complete(first, fetched(first.url))
    assert isinstance(store.frontier.lease(Rule()), Wait)
    store.frontier.vacate(second)
    assert isinstance(store.frontier.lease(rule), Wait)
    assert store.frontier.lease(Rule()).url == f"{A}2"


@pytest.mark.parametrize("lasting", [False, True])
def test_only_a_lasting_pause_outlasts_a_restart(opened, lasting):
    store = opened()
    offer(store, {A: -1})
    store.frontier.pause("a.test", 100, lasting=lasting)
    assert isinstance(store.frontier.lease(ANY), Wait)
    store.record.set_metadata("x", 1)
    store.close()
    assert isinstance(opened().frontier.lease(ANY), Wait) == lasting


@pytest.mark.parametrize("limit", ["max_pages", "max_kept", "max_per_host"])
def test_leases_count_against_a_budget_and_failures_do_not(store, limit):
    rule = replace(ANY, **{limit: 3})
    offer(store, {f"{A}{n}": -1 for n in range(9)})
    first, second, third, refused = (store.frontier.lease(rule) for _ in range(4))
    assert isinstance(refused, Wait)
    store.record.complete(first, Outcome(ending=Ending.FAILED, detail="gone", counts=["failed", "failed/gone"]))
    store.record.complete(second, fetched(second.url))
    store.frontier.release(third)
    assert len(drain(store, rule)) == 2
    assert [store.record.counts()[name] for name in ("pages", "failed", "failed/gone", "leased")] == [3, 1, 1, 0]


def test_past_its_capacity_it_sheds_the_worst(opened):
    store = opened(capacity=100)
    offer(store, {f"{A}{n}": -float(n) for n in range(150)})
    left = drain(store)
    assert 90 <= len(left) <= 100
    assert left == [f"{A}{n}" for n in range(len(left))]
    assert store.record.counts()["shed"] == 150 - len(left)
    assert offer(store, {f"{A}149": 0}) == 1


def test_the_record_is_whole_when_opened_again(opened):
    store = opened()
    offer(store, {A: -1, B: -2, f"{B}2": -3})
    store.bodies.put("k", b"\xff")
    drain(store, replace(ANY, max_pages=2))
    store.record.revise({2: 0.25})
    assert (store.record.set_metadata("x", [1]), store.record.set_metadata("x", [2], replace=False)) == ([1], [1])
    store.close()
    store = opened()
    assert list(store.record.pages()) == [replace(fetched(A).page, id=1), replace(fetched(B, 0.25).page, id=2)]
    assert [(number, example.url) for number, example in store.record.training_examples(1)] == [(2, B)]
    assert (store.record.counts()["kept"], store.record.get_metadata("x")) == (1, [1])
    assert (store.bodies.get("k"), store.bodies.get("other")) == (b"\xff", b"")
    assert (store.frontier.find(A).ending, store.frontier.find(f"{A}x")) == ("fetched", None)
    assert [[entry.url for entry in store.frontier.best(ceiling, 5)] for ceiling in (-3, -4)] == [[f"{B}2"], []]
    assert {entry.url: entry.ending for entry in store.frontier.entries()} == {
        A: "fetched",
        B: "fetched",
        f"{B}2": None,
    }
    assert drain(store) == [f"{B}2"]


def test_a_reopened_link_may_replace_its_page(store):
    offer(store, {A: -1})
    drain(store)
    store.frontier.reopen([A], [2.0], carried)
    lease = store.frontier.lease(ANY)
    assert lease.link_features["forced"][0] == 2
    store.record.complete(lease, fetched(A, supersedes=(1, Status.REPLACED)))
    assert [page.status for page in store.record.pages(whole=False)] == [Status.REPLACED, Status.PAGE]
    assert store.record.counts()["kept"] == 1


def test_cold_links_keep_their_turn_their_counts_and_their_evidence_across_restarts(tmp_path):
    draw, rule = random.Random(1), replace(ANY, floor=-800, max_per_host=120)
    scores, handed_out = {}, []
    for _ in range(12):
        with closing(LocalStore(tmp_path, hot=30)) as store:
            offered = {f"http://h{n % 7}.test/{n}": -1000 * draw.random() for n in draw.sample(range(1500), 150)}
            offer(store, offered, parent=None)
            scores |= {
                url: max(score, scores.get(url, -inf)) for url, score in offered.items() if url not in handed_out
            }
            for _ in range(40):
                lease = store.frontier.lease(rule)
                assert lease.url == max(scores, key=scores.get)
                assert lease.score == pytest.approx(scores.pop(lease.url))
                store.record.complete(lease, fetched(lease.url))
                handed_out.append(lease.url)
            above = sum(score > -500 for score in scores.values())
            assert (store.frontier.waiting(), store.frontier.waiting(-500)) == (len(scores), above)
        with closing(connect(tmp_path)) as db:
            stored = StoredLinks(db, CURRENT)
            assert (stored.waiting(), stored.waiting(-500)) == (len(scores), above)
            assert stored.find(worst := min(scores, key=scores.get)).score == pytest.approx(scores[worst])


def test_a_resting_or_full_host_does_not_hide_the_cold_links_of_others(tmp_path):
    with closing(LocalStore(tmp_path, hot=10)) as store:
        offer(store, {f"{A}{n}": -1.0 for n in range(50)} | {B: -5, f"{B}2": -6})
        store.frontier.pause("a.test", 1)
        assert isinstance(store.frontier.lease(Rule(margin=1)), Wait)
        assert store.frontier.claim(f"{B}2").score == -6
        assert store.frontier.lease(ANY).url == B


def test_the_log_that_grew_under_a_slow_reader_shrinks_again(tmp_path):
    log = tmp_path / "state.sqlite-wal"
    with closing(LocalStore(tmp_path)) as store:
        with closing(connect(tmp_path)) as reader:
            reader.executescript("BEGIN; SELECT * FROM memory")
            store.record.set_metadata("large", "x" * (LOG_BYTES + 2**20))
            assert log.stat().st_size > LOG_BYTES
        for number in range(2):
            store.record.set_metadata("small", number)
        assert log.stat().st_size <= LOG_BYTES


@needs_redis
def test_a_lease_lives_with_its_worker_and_lapses_without_it(redis):
    first, second = (SharedStore(redis.url, "birds", lease_seconds=1) for _ in range(2))
    offer(first, {A: -1})
    lease = first.frontier.lease(ANY)
    time.sleep(1.5)
    assert isinstance(second.frontier.lease(ANY), Wait)
    first.close()
    time.sleep(1.5)
    again = second.frontier.lease(ANY)
    assert first.record.complete(lease, fetched(A)) is None
    assert (
        second.record.complete(again, fetched(A)) == second.record.complete(again, fetched(A)) == 1
    )  # as if the reply was lost
    assert second.record.counts()["pages"] == 1
    second.close()
