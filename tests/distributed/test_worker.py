"""One crawl shared through a real Redis."""

import json
import shutil
import signal
import threading
import time

import pytest
from scrapy import signals
from scrapy.utils.asyncio import create_looping_call
from warcio.archiveiterator import ArchiveIterator

from focused.crawler import learner
from focused.crawler.crawl import Crawl
from focused.crawler.learner import LearnerState
from focused.crawler.options import Options
from focused.crawler.settings import CrawlSettings
from focused.distributed import worker as sampling
from focused.distributed.connection import Connection
from focused.distributed.store import SharedStore
from focused.extraction.document import RawResponse
from focused.links.model_files import load_model
from tests.programs import RedisServer, free_port, needs_redis, needs_s3, s3_server
from tests.running import wait_until
from tests.web import Answer, page

pytestmark = needs_redis


@pytest.fixture
def worker(start, redis):
    return lambda **given: start(**{"FOCUSED_REDIS_URL": redis.url, "JOBDIR": None} | given)


@pytest.fixture
def gather(command, redis, tmp_path):
    folder = tmp_path / "all"
    words = ("gather", "-s", f"REDIS_URL={redis.url}", "-a", "topic=birds", folder)
    return lambda *more, status=0, env=None: command(*words, *more, folder=folder, env=env).wait(status)


def listed(redis):
    return sorted(json.loads(item)["url"] for item in redis.client.lrange("focused:items", 0, -1))


@pytest.mark.parametrize("kill", [False, True])
def test_three_workers_export_each_page_once_within_budget_and_delay(web, worker, gather, redis, tmp_path, kill):
    hosts = [f"h{n}.test" for n in range(8)]
    given = {"seeds": [web.add_site(host, 40)[0] for host in hosts], "max_pages": 120, "DOWNLOAD_DELAY": 0.3}
    web.latency = 0.2
    workers = [worker(**given, CONCURRENT_REQUESTS=2, FOCUSED_CONTACT=f"w{n}") for n in range(2)]
    wait_until(lambda: len(web.fetched) > 10)
    workers.append(worker(**given | {"seeds": None}, CONCURRENT_REQUESTS=2, FOCUSED_CONTACT="w2"))  # joins late
    if kill:
        wait_until(lambda: len(web.fetched) > 40 and "w0" in web.visits[-1].headers["user-agent"])
        workers.pop(0).kill()
    for run in workers:
        assert "budget" in run.wait().said

    whole = gather()
    assert listed(redis) == sorted(set(whole.urls)) == sorted(whole.urls)
    assert len(whole.urls) == 120
    assert 120 <= len(web.fetched) <= 120 + 4 * kill  # two being downloaded, and two being read
    assert len({visit.headers["user-agent"] for visit in web.visits}) == 3
    assert min(gap for host in hosts for gap in web.gaps(host)) >= 0.3
    shares = [item["url"] for path in tmp_path.glob("crawls/*/pages.json") for item in json.loads(path.read_text())]
    assert len(set(shares)) == len(shares)
    assert set(shares) <= set(listed(redis)) if kill else sorted(shares) == listed(redis)  # the killed one wrote none
    assert (whole.folder / "report.html").exists()
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and b"hunter2" in path.read_bytes()]


def test_workers_share_what_a_site_reserves_but_not_a_failure_to_learn_it(web, worker, gather):
    rules = json.dumps([{"location": "/", "tdm-reservation": 1}])
    files = [f"http://{host}.test/.well-known/tdmrep.json" for host in "abc"]
    web[files[0]], web[files[2]] = rules, Answer(status=503)
    for n in range(2):
        seeds = [f"http://{host}.test/{n}" for host in "abc"]
        web.update({url: page("birds", url) for url in seeds})
        worker(seeds=seeds, max_pages=3 * (n + 1)).wait()
        web[files[2]] = rules
    assert [sum(visit.url == url for visit in web.visits) for url in files] == [1, 1, 4]
    reserved = sorted(item["url"] for item in gather().items if item["opt_outs"] == ["tdmrep"])
    assert reserved == ["http://a.test/0", "http://a.test/1", "http://c.test/1"]


def test_a_killed_workers_page_is_fetched_by_another(web, worker, gather):
    urls = web.add_site("a.test", 6)
    web.latency = 0.5
    first = worker(seeds=urls[0])
    wait_until(lambda: len(web.fetched) >= 2)
    first.kill()
    web.latency = 0
    worker(seeds=urls[0]).wait()
    assert sorted(gather().urls) == urls


def test_workers_wait_out_an_absence_take_pushed_seeds_and_know_a_finished_crawl(web, worker, gather, crawl, redis):
    first, second = web.add_site("a.test", 15), web.add_site("b.test", 3)
    redis.client.lpush("focused:start_urls", first[0], "nonsense")
    run = worker(DOWNLOAD_DELAY=0.2, FOCUSED_REDIS_URL=None, REDIS_URL=redis.url)
    wait_until(lambda: len(web.fetched) > 3)
    redis.stop()
    time.sleep(2)
    redis.start()
    redis.client.lpush("focused:start_urls", json.dumps({"url": second[0]}))
    run.wait()
    assert listed(redis) == sorted(web.fetched) == sorted(first + second)
    assert "already finished" in worker().wait().said
    assert len(listed(redis)) == len(gather().items) == len(gather().items) == 18
    assert len(crawl(seeds=web.add_site("c.test", 2)[0], JOBDIR=gather().folder).items) == 20


def test_trouble_with_redis_at_the_start_is_one_line(worker, command, redis):
    error = worker(FOCUSED_REDIS_URL=f"redis://:hunter2@127.0.0.1:{free_port()}").error
    assert "cannot be reached" in error
    assert "hunter2" not in error
    assert "password" in worker(FOCUSED_REDIS_URL=redis.url.replace("hunter2", "wrong")).error
    assert "no crawl for 'tax'" in command("gather", "-s", f"REDIS_URL={redis.url}", "-a", "topic=tax").error
    redis.client.hset("focused:birds:memory", "format", 99)
    assert "format 99" in worker().error


def assert_whole(run, web, urls):
    with (run.folder / "pages.warc.gz").open("rb") as file:
        records = (record for record in ArchiveIterator(file) if record.rec_type == "response")
        bodies = {record.rec_headers["WARC-Target-URI"]: record.content_stream().read().decode() for record in records}
    assert bodies == {url: web[url] for url in urls}
    assert sorted(item["url"] for item in run.items if item["text"][:60] in web[item["url"]]) == sorted(urls)
    assert all(item["text"] for item in run.items)


def test_bodies_go_to_a_folder_that_the_crawl_remembers_and_that_may_move(web, worker, gather, redis, tmp_path):
    urls = web.add_site("a.test", 12)
    worker(seeds=urls[0], max_pages=3).wait()
    worker(FOCUSED_BODIES="bodies", max_pages=8).wait()
    worker(max_pages=12).wait()
    assert redis.client.hlen("focused:birds:bodies") == 3
    assert sum(len(contents) > 50 for contents in redis.client.hvals("focused:birds:contents")) == 3
    shutil.move(tmp_path / "bodies", moved := tmp_path / "moved")
    assert f"not at {tmp_path / 'bodies'}" in gather(status=1).said
    assert_whole(gather("-s", f"FOCUSED_BODIES={moved}"), web, urls)
    next(moved.glob("*/*/text-*")).unlink()
    assert "1 files are missing" in gather("-s", f"FOCUSED_BODIES={moved}", status=1).said


def test_a_page_whose_body_cannot_be_stored_is_not_completed(web, worker, gather, redis, tmp_path):
    urls = web.add_site("a.test", 4)
    worker(seeds=urls[0], FOCUSED_BODIES="bodies", max_pages=1).wait()
    (own,) = (tmp_path / "bodies").iterdir()
    blocks = [path for number in range(256) if not (path := own / f"{number:02x}").exists()]
    for path in blocks:
        path.touch()
    assert "Cannot write to FOCUSED_BODIES" in worker(max_pages=4).wait(1).said
    assert redis.client.hget("focused:birds:counters", "pages") == b"1"
    assert "lost with this process" in worker(FOCUSED_BODIES="memory://bodies").error


@needs_s3
def test_two_workers_put_their_bodies_on_s3(web, worker, gather, redis, tmp_path_factory):
    urls = web.add_site("a.test", 10)
    with s3_server(tmp_path_factory.mktemp("s3"), "crawls") as env:
        for run in [worker(seeds=urls[0], FOCUSED_BODIES="s3://crawls/birds", env=env) for _ in range(2)]:
            run.wait()
        assert_whole(gather(env=env), web, urls)
        assert "Cannot read FOCUSED_BODIES" in gather(env=env | {"AWS_SECRET_ACCESS_KEY": "wrong"}, status=1).said
    assert not redis.client.exists("focused:birds:bodies")


class Pulse:
    """Beats while the reactor is free. From the crawl's start on, it also tells on any Redis call made there."""

    @classmethod
    def from_crawler(cls, crawler):
        crawler.signals.connect(cls.begin, signals.engine_started)
        return cls()

    @staticmethod
    def begin():
        def watched(*given, **options):
            if threading.current_thread() is threading.main_thread():
                print("on the reactor")
            return patiently(*given, **options)

        patiently, Connection._patiently = Connection._patiently, watched
        create_looping_call(print, "beat", flush=True).start(0.05)


def test_the_reactor_never_waits_for_redis(web, worker, redis):
    urls = web.add_site("a.test", 12)
    web["http://search.test/*"] = json.dumps({"results": [{"url": urls[0], "title": "Birds", "content": "birds"}]})
    search = {"search": "searxng", "FOCUSED_SEARCH_URL": "http://search.test/search"}
    run = worker(**search, DOWNLOAD_DELAY=0.1, max_pages=12, EXTENSIONS=json.dumps({f"{__name__}.Pulse": 1}))
    wait_until(lambda: len(web.fetched) > 3)
    redis.signal(signal.SIGSTOP)
    try:
        beats = run.printed.count("beat")
        wait_until(lambda: run.printed.count("beat") > beats + 20, 15)
    finally:
        redis.signal(signal.SIGCONT)
    assert "on the reactor" not in run.wait().printed
    assert listed(redis) == sorted(urls)


def test_a_worker_learns_a_bounded_share_of_the_others_examples_and_knows_all_their_pages(redis, monkeypatch):
    def fetch(crawl, url, seed):
        crawl.seed([url])
        document = crawl.reader.extract(RawResponse(url=url, body=page("birds", seed).encode())).document
        return crawl.record(crawl.store.frontier.claim(url), crawl.reader.parse(document))

    def counted(self, *example):
        learned.append(self)
        learn(self, *example)

    def join():
        return Crawl(Options(topic="birds"), SharedStore(redis.url, "birds"), load_model("nb"), settings)

    settings = CrawlSettings(new_sampler=sampling.WorkerSampler)
    learned, learn = [], LearnerState.learn
    monkeypatch.setattr(LearnerState, "learn", counted)
    monkeypatch.setattr(learner, "YOUNG_EXAMPLES", 0)
    monkeypatch.setattr(sampling, "PER_SECOND", 0)
    monkeypatch.setattr(sampling, "JOINING_EXAMPLES", 10)
    workers = [join() for _ in range(6)]
    for number in range(60):
        fetch(workers[number % 6], f"http://a.test/{number}", number)
    assert 6 * 10 < len(learned) <= 6 * 10 * (1 + sampling.PER_OWN_EXAMPLE)
    learned.clear()
    late = join()
    assert len(learned) == 10
    for number, crawl in enumerate([late, workers[0]]):
        assert fetch(crawl, f"http://b.test/{number}", 3 + number).duplicate_of == f"http://a.test/{3 + number}"


def test_a_worker_notices_that_redis_has_gone_back_to_a_snapshot(web, start, command, tmp_path):
    urls, redis = web.add_site("a.test", 30), RedisServer(tmp_path, durable=False)
    given = {"seeds": urls[0], "REDIS_URL": redis.url, "JOBDIR": None}
    try:
        run = start(**given, DOWNLOAD_DELAY=0.2)
        wait_until(lambda: len(web.fetched) > 3)
        redis.client.save()
        saved = len(web.fetched)
        wait_until(lambda: len(web.fetched) > saved + 4)
        redis.signal(signal.SIGKILL)
        redis.stop()
        wait_until(lambda: "is away" in run.said)
        redis.start()
        assert "has gone back to an earlier state" in run.wait(1).said.splitlines()[-1]
        start(**given).wait()
        assert listed(redis) == sorted(urls)
    finally:
        redis.stop()


def test_a_worker_waits_while_redis_is_a_replica(web, worker, redis):
    urls = web.add_site("a.test", 8)
    run = worker(seeds=urls[0], DOWNLOAD_DELAY=0.2)
    wait_until(lambda: len(web.fetched) > 2)
    redis.client.replicaof("127.0.0.1", free_port())
    wait_until(lambda: "is away" in run.said)
    redis.client.replicaof("no", "one")
    assert "is back" in run.wait().said
    assert listed(redis) == sorted(urls)


def test_each_topic_in_a_database_has_lists_of_its_own(web, worker, redis):
    birds, tax = web.add_site("a.test", 3), web.add_site("b.test", 3, "tax")
    worker(seeds=birds[0]).wait()
    redis.client.lpush("focused:start_urls", more := web.add_site("c.test", 1)[0])
    redis.client.lpush("focused:tax:start_urls", tax[0])
    assert "focused:tax:items" in worker(topic="tax", keep="all", prune="false").wait().said
    worker().wait()
    assert listed(redis) == [*birds, more]
    assert sorted(json.loads(item)["url"] for item in redis.client.lrange("focused:tax:items", 0, -1)) == tax
