"""Two workers as one crawl command, so that the test bed's judge can score them; and their cost in Redis.

judge.py --command "python -m benchmarks.team"
python -m benchmarks.team --cost
"""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.testbed import ROOT, SCRAPY, crawl_command, proxy
from tests.programs import RedisServer

COST_PAGES = 1_000
LINK_KEYS = (b"links", b"waiting", b"queue", b"hosts")


def run_two(words, redis, scratch):
    """The last JOBDIR wins, and the workers' feeds are joined at the end."""
    at = words.index("-O")
    feed, words = Path(words[at + 1]), words[:at] + words[at + 2 :]
    command = [*SCRAPY, "crawl", "focused", *words, "-s", f"FOCUSED_REDIS_URL={redis.url}"]
    own = [["-s", f"JOBDIR={scratch}/{n}", "-O", f"{scratch}/{n}.jsonl"] for n in range(2)]
    workers = [subprocess.Popen(command + more, cwd=ROOT) for more in own]
    assert [worker.wait() for worker in workers] == [0, 0]
    feed.write_bytes(b"".join(path.read_bytes() for path in Path(scratch).glob("*.jsonl")))


def measure_cost(redis, scratch):
    arguments = {"topic": "chemistry", "seeds": "https://en.wikipedia.org/wiki/Chemistry", "prune": "false"}
    command = crawl_command(f"{scratch}/job", f"FOCUSED_REDIS_URL={redis.url}", max_pages=COST_PAGES, **arguments)
    with proxy() as environment:
        subprocess.run(command, env=environment, cwd=ROOT, check=True, stderr=subprocess.DEVNULL)
        worker = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    client = redis.client
    server = sum(client.info("cpu")[name] for name in ("used_cpu_user", "used_cpu_sys"))
    sizes = {key: client.memory_usage(key, samples=0) for key in client.scan_iter("focused:*")}
    links = sum(size for key, size in sizes.items() if b"".join(key.split(b":")[2:3]) in LINK_KEYS)
    items = sizes[b"focused:items"]
    print(f"CPU a page: worker {1000 * worker / COST_PAGES:.1f} ms, Redis {1000 * server / COST_PAGES:.1f} ms")
    print(f"bytes a link: {links / client.hlen('focused:chemistry:links'):.0f}")
    print(f"bytes a page: {(sum(sizes.values()) - links - items) / COST_PAGES:.0f}")
    print(f"bytes an item on the list: {items / client.llen('focused:items'):.0f}")


def main():
    with tempfile.TemporaryDirectory() as scratch:
        redis = RedisServer(scratch)
        try:
            if sys.argv[1:] == ["--cost"]:
                measure_cost(redis, scratch)
            else:
                run_two(sys.argv[1:], redis, scratch)
        finally:
            redis.stop()


if __name__ == "__main__":
    main()
