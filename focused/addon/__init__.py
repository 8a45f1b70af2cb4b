"""Ordering and dropping for a spider of your own: ADDONS = {"focused.addon.Addon": 0}."""

from scrapy.settings import BaseSettings

from focused.runtime.defaults import add_components


class Addon:
    def update_settings(self, settings: BaseSettings) -> None:
        settings.set("FOCUSED_INNER_SCHEDULER", settings["SCHEDULER"], "addon")
        settings.set("SCHEDULER", "focused.addon.scheduler.AddonScheduler", settings.maxpriority())
        # Nearest to the engine, so that Scrapy's own middlewares have seen each request.
        add_components(settings, "SPIDER_MIDDLEWARES", {"focused.addon.middleware.AddonMiddleware": 1})
        add_components(settings, "DOWNLOADER_MIDDLEWARES", {"focused.addon.middleware.JudgingMiddleware": 1})
