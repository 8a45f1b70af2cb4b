"""One crawl shared through a real Redis."""

import json
import time

import pytest

from tests.programs import free_port, needs_redis
from tests.running import wait_until

pytestmark = needs_redis


@pytest.fixture
def worker(start, redis):
    return lambda **given: start(**{"FOCUSED_REDIS_URL": redis.url, "JOBDIR": None} | given)


@pytest.fixture
def gather(command, redis, tmp_path):
    folder = tmp_path / "all"
    return lambda: command("gather", "-s", f"REDIS_URL={redis.url}", "-a", "topic=birds", folder, folder=folder).wait()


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
    assert sorted(shares) == listed(redis)
    assert (whole.folder / "report.html").exists()
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and b"hunter2" in path.read_bytes()]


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
