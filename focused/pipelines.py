"""The item pipeline that leaves the results in the crawl's folder."""

from typing import Self

from scrapy.crawler import Crawler

from focused.errors import FocusedError
from focused.frontier.archive import Archive
from focused.intelligence.models.files import save_model
from focused.job import Job, job_of, storage_errors
from focused.results.folder import write_results
from focused.results.items import item_of
from focused.results.tables import write_tables

MODEL_NAME = "model.joblib"


class ResultsPipeline:
    """Writes pages.json, pages.csv and the rest from the state, so that they hold the final verdicts of all runs."""

    def __init__(self, job: Job) -> None:
        self._job = job

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(job_of(crawler))

    async def close_spider(self) -> None:
        job = self._job
        job.seeding.cancel()
        try:
            with storage_errors():
                job.store.checkpoint()
                for page in job.outbox.flush():
                    await job.crawler.engine.scraper.start_itemproc_async(item_of(page), response=None)
                job.store.remember("stop", "error" if job.error else job.stop)
                if isinstance(job.store, Archive):
                    exported = write_results(job.folder, job.store, job.configuration.focused_formats)
                else:  # a worker's own share; `scrapy gather` writes the whole
                    exported = write_tables(job.folder, map(job.store.page, job.team.published if job.team else ()))
                job.crawler.stats.set_value("focused/exported", exported)
                save_model(job.crawl.learner.strategy.learned_model(), job.folder / MODEL_NAME)
        except FocusedError as error:
            job.error = job.error or error
