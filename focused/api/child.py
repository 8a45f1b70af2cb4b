"""The process in which `focused.crawl` runs a crawl. Anything more on its input, or the input's end, stops it."""

import json
import os
import pickle
import signal
import sys
import threading
from typing import IO, Any

from itemadapter import ItemAdapter
from scrapy import signals
from scrapy.crawler import AsyncCrawlerProcess, Crawler
from scrapy.settings import Settings

from focused.base.errors import ArgumentError, FocusedError
from focused.base.spelling import Spelling, set_spelling
from focused.console.running import run_crawl
from focused.runtime.defaults import LOG_TO_FOLDER


class _Messenger:
    def __init__(self, file: IO[str]) -> None:
        self._file = file

    def send(self, **message: Any) -> None:
        self._file.write(json.dumps(message, default=str) + "\n")
        self._file.flush()

    def connect(self, crawler: Crawler) -> None:
        crawler.signals.connect(self._begin, signals.engine_started)
        crawler.signals.connect(self._pass_on, signals.item_scraped)

    def _begin(self, sender: Any) -> None:
        from focused.runtime.job import job_of

        self.send(folder=str(job_of(sender).run.folder.absolute()))
        threading.Thread(target=_stop_when_asked, daemon=True).start()  # only now, so that the readers could fork

    def _pass_on(self, item: Any) -> None:
        self.send(item=ItemAdapter(item).asdict())


def _stop_when_asked() -> None:
    os.read(0, 1)
    if sys.platform == "win32":
        signal.raise_signal(signal.SIGTERM)
    else:
        os.kill(os.getpid(), signal.SIGTERM)


def main(messages: str) -> None:
    set_spelling(Spelling.PYTHON)
    with open(messages, "a", encoding="ascii") as file:
        messenger = _Messenger(file)
        arguments, given = pickle.load(sys.stdin.buffer)
        settings = Settings()
        settings.setmodule("focused.settings", "project")
        settings.set("LOG_ENABLED", bool(given.get("LOG_FILE")), "cmdline")
        settings.setdict({LOG_TO_FOLDER: not given.get("LOG_FILE"), **given}, "cmdline")
        try:
            error = run_crawl(AsyncCrawlerProcess(settings), arguments, messenger.connect)
        except Exception as unexpected:
            error = FocusedError(f"The crawl failed: {type(unexpected).__name__}: {unexpected}")
        if error:
            messenger.send(error=str(error), is_argument=isinstance(error, ArgumentError))
        else:
            messenger.send(done=True)
