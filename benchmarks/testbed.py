"""What the benchmarks share: the test bed's proxy, and timing a crawl through it."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from focused.output.snapshot import StoredSnapshot

ROOT = Path(__file__).parents[1]
TESTBED = Path(os.environ.get("TESTBED", ROOT.parent / "shared/testbed")).resolve()
SCRAPY = [sys.executable, "-m", "scrapy"]


@contextmanager
def proxy(latency=0.0):
    """Serve the test bed, and yield the environment that sends a crawl through it."""
    command = [sys.executable, "-B", TESTBED / "serve.py", "--port", "0", "--latency", str(latency)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield proxied(server.stdout.readline().strip())
        finally:
            server.kill()


def proxied(url):
    """Return an environment that trusts the test bed's certificates, and in which glibc asks no name server."""
    import_testbed()
    from certificates import environment

    return environment(url) | {"no_proxy": "", "RES_OPTIONS": "attempts:0"}


def crawl_command(folder, *settings, **arguments):
    command = [*SCRAPY, "crawl", "focused", "-s", f"JOBDIR={folder}", "-s", "DOWNLOAD_DELAY=0"]
    command += [word for setting in settings for word in ("-s", setting)]
    return command + [word for name, value in arguments.items() for word in ("-a", f"{name}={value}")]


def timed(command, environment, cwd=ROOT):
    """Run a command, and return its seconds from start to exit and its peak memory in MB."""
    began = time.monotonic()
    process = subprocess.Popen(
        command, env=environment, cwd=cwd, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    )
    errors = process.stderr.read()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(errors)
    return time.monotonic() - began, usage.ru_maxrss / 1024


def counts_of(folder):
    with StoredSnapshot.of_folder(Path(folder)) as snapshot:
        return snapshot.counts()


def budget_for(on_topic):
    """Return the budget that the test bed's corpus.py gives a topic with these pages."""
    from corpus import LEAST_BUDGET, MOST_BUDGET

    return min(max(2 * len(on_topic), LEAST_BUDGET), MOST_BUDGET)


def corpus_f1(kept, on_topic):
    """Return the F1 of corpus.py, which expects no more pages than the budget allows."""
    return 2 * len(kept & on_topic) / (len(kept) + min(len(on_topic), budget_for(on_topic)))


def import_testbed(folder=TESTBED):
    """Make the test bed's modules importable, without writing to its folder."""
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(folder))
