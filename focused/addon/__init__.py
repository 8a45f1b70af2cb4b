"""Ordering and dropping for a spider of your own: ADDONS = {"focused.addon.Addon": 0}."""

from typing import Self

from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.settings import BaseSettings

from focused.runtime.defaults import DEFAULTS, add_components


def topic_of(crawler: Crawler) -> object:
    return getattr(crawler.spider, "topic", None) or crawler.settings["FOCUSED_TOPIC"]


class Addon:
    """It leaves alone a spider that has no topic, and the focused spider, which orders its own links."""

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if not topic_of(crawler) or crawler.settings["SCHEDULER"] == DEFAULTS["SCHEDULER"]:
            raise NotConfigured
        return cls()

    def update_settings(self, settings: BaseSettings) -> None:
        settings.set("FOCUSED_INNER_SCHEDULER", settings["SCHEDULER"], "addon")
        settings.set("SCHEDULER", "focused.addon.scheduler.AddonScheduler", settings.maxpriority())
        # Nearest to the engine, so that Scrapy's own middlewares have seen each request.
        add_components(settings, "SPIDER_MIDDLEWARES", {"focused.addon.middleware.AddonMiddleware": 1})
        add_components(settings, "DOWNLOADER_MIDDLEWARES", {"focused.addon.middleware.JudgingMiddleware": 1})
