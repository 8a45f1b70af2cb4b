"""The request source, in this process. Its requests are never sent: the test ends their leases."""

from collections import Counter
from pathlib import Path
from types import SimpleNamespace

from scrapy.settings import Settings

from focused.base.executor import Executor
from focused.base.fatal_errors import FatalErrors
from focused.crawler.options import Configuration
from focused.crawler.page_reader import Failure
from focused.crawler.search import SearchPlan
from focused.crawler.stops import Stop
from focused.download.fetcher import Fetcher
from focused.download.requests import info_of
from focused.runtime import request_source
from focused.runtime.request_source import RequestSource
from focused.runtime.run import Run
from focused.runtime.searches import Searches
from tests.crawls import add_page, new_crawl


def ignore(*arguments):
    pass


def source_for(crawl):
    executor, errors, events = Executor(), FatalErrors(ignore), SimpleNamespace()
    configuration = Configuration.read(Settings({"ROBOTSTXT_OBEY": True}))
    fetcher = Fetcher(crawl, configuration, {}, executor, errors, ignore, ignore, None)
    searches = Searches(SearchPlan(crawl), None, fetcher, executor, errors, events, after_examples=False)
    run = Run(options=crawl.options, folder=Path(), page_budget=10, at_start=Counter(), last_id_at_start=0)
    return RequestSource(crawl, run, fetcher, searches, None, errors, events)


def test_a_hosts_robots_txt_is_asked_for_first_and_nothing_else_meanwhile():
    crawl = new_crawl()
    crawl.seed(["http://a.test/1", "http://a.test/2"])
    source = source_for(crawl)
    assert source.next(ignore).url == "http://a.test/robots.txt"
    assert (source.next(ignore), source.stop) == (None, None)


def test_a_request_that_is_put_back_is_handed_out_again():
    crawl = new_crawl()
    crawl.seed(["http://a.test/"])
    source = source_for(crawl)
    source.put_back(source.next(ignore))
    assert info_of(source.next(ignore)).lease.url == "http://a.test/"


def test_a_resting_host_is_waited_for():
    crawl = new_crawl()
    crawl.seed(["http://a.test/"])
    crawl.store.frontier.pause("a.test", 30)
    source = source_for(crawl)
    assert (source.next(ignore), source.stop) == (None, None)
    assert 0 < source.ask_again_after <= 30


def stop_of(crawl):
    source = source_for(crawl)
    assert source.next(ignore) is None
    return source.confirm_stop()


def test_it_stops_when_the_budget_is_spent():
    crawl = new_crawl(max_pages=1)
    add_page(crawl, "http://a.test/", links=[("http://a.test/birds", "birds")])
    assert stop_of(crawl) == Stop.BUDGET


def test_it_stops_when_enough_pages_are_kept():
    crawl = new_crawl(max_relevant=1)
    add_page(crawl, "http://a.test/", links=[("http://a.test/birds", "birds")])
    assert stop_of(crawl) == Stop.ENOUGH


def test_it_stops_when_no_link_is_left():
    crawl = new_crawl()
    add_page(crawl, "http://a.test/")
    assert stop_of(crawl) == Stop.NO_LINKS


def test_it_stops_when_the_links_left_are_on_hosts_that_were_given_up():
    crawl = new_crawl()
    crawl.seed(["http://a.test/"])
    crawl.give_up_host("a.test", 10_000, "timed out", is_dead=True)
    assert stop_of(crawl) == Stop.HOSTS


def test_it_stops_after_too_many_failures(monkeypatch):
    monkeypatch.setattr(request_source, "FREE_FAILURES", 1)
    crawl = new_crawl()
    crawl.seed([f"http://{host}.test/" for host in "abc"])
    for _ in range(2):
        crawl.record(crawl.lease(), Failure("HTTP 404"))
    assert stop_of(crawl) == Stop.FAILURES
