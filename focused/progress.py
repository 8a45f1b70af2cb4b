"""The extension that keeps the user and Scrapy's stats informed, and closes the job."""

import json
import logging
import shlex
import sys
import time
from collections import deque
from typing import Self

from scrapy import signals
from scrapy.crawler import Crawler

from focused.errors import FocusedError
from focused.frontier.contract import Page
from focused.job import Job, job_of, storage_errors
from focused.scheduler import fetcher_of
from focused.signals import page_judged
from focused.stopping import Stop, in_words, nothing_downloaded
from focused.terminal import printable

RECENT_PAGES = 50
LINE_SECONDS = 10.0

logger = logging.getLogger(__name__)


class Progress:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._recent: deque[bool] = deque(maxlen=RECENT_PAGES)
        self._said_at = time.monotonic()
        self._has_explained = False

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        progress = cls(job_of(crawler))
        crawler.signals.connect(progress._take, page_judged)
        crawler.signals.connect(progress._close, signals.spider_closed)
        return progress

    def _say(self, line: str) -> None:
        logger.info("%s", printable(line))
        print(printable(line), file=sys.stderr, flush=True)

    def _take(self, page: Page) -> None:
        self._recent.append(page.is_kept)
        if not self._has_explained:
            self._has_explained = True
            self._explain_topic()
        if time.monotonic() - self._said_at > LINE_SECONDS:
            self._said_at = time.monotonic()
            counts = self._counts()
            self._say(f"{counts['pages']} pages, {counts['kept']} kept")

    def _counts(self) -> dict[str, int]:
        job = self._job
        promising = job.store.waiting(job.crawl.floor)
        counts = job.store.counters()
        counts.update({"waiting": promising, "dropped": job.store.waiting() - promising})
        for name, count in counts.items():
            job.crawler.stats.set_value(f"focused/{name}", count)
        return counts

    def _explain_topic(self) -> None:
        topic = self._job.crawl.topic
        for word in dict.fromkeys(sense.word for sense in topic.senses):
            self._say(f'Reading "{word}" as: {next(s.gloss for s in topic.senses if s.word == word)}.')
        others = dict.fromkeys(f'-a "topic={s.word} {s.kind}"' for s in topic.other_senses if s.word == topic.phrase)
        if others:
            self._say(f"For another sense, add a word: {', '.join(list(others)[:4])}")

    def _close(self, reason: str) -> None:
        job = self._job
        try:
            with storage_errors():
                counts = self._counts()
                if job.error is None and not counts["pages"] and reason != Stop.INTERRUPTED:
                    job.error = nothing_downloaded(counts, fetcher_of(job.crawler).last_trouble)
                if job.error is None:
                    self._sum_up(reason, counts)
        except FocusedError as error:
            job.error = job.error or error
        finally:
            job.close()
        if job.error:
            logger.error("%s", job.error)

    def _sum_up(self, reason: str, counts: dict[str, int]) -> None:
        job = self._job
        pages, kept = counts["pages"], min(counts["kept"], job.options.max_relevant or counts["kept"])
        if job.refresh:
            changes = job.refresh.finish(is_done=reason != Stop.INTERRUPTED)
            (job.folder / "changes.json").write_text(json.dumps(changes, indent=1))
            told = ", ".join(f"{len(urls)} {name}" for name, urls in changes.items())
            self._say(
                f"Refreshed: {told}, {counts['unchanged'] - job.at_start['unchanged']} unchanged; see changes.json."
            )
        elif pages == job.at_start["pages"] and reason != Stop.INTERRUPTED:
            self._say("This crawl had already finished.")
        if pages and not counts["with links"]:
            advice = " They look like script shells: try -a render=true." * bool(counts["script shell"])
            self._say(f"The pages downloaded have no links to follow.{advice}")
        self._say(f"Stopped: {in_words(reason)}.")
        if pages and not kept:
            self._say(f"Nothing downloaded is on topic, so nothing was kept ({pages} pages). Try other words or seeds.")
        else:
            self._say(f"Kept {kept} of {pages} pages (harvest rate {kept / max(pages, 1):.0%}).")
        self._say(
            f"Results are in {job.folder}: pages.json, pages.csv. To resume: -s {shlex.quote(f'JOBDIR={job.folder}')}"
        )
