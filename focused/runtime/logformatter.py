"""Scrapy's log lines on items that did not pass the pipelines."""

from typing import Any

from itemadapter import ItemAdapter, is_item
from scrapy.logformatter import LogFormatter, LogFormatterResult


class UrlLogFormatter(LogFormatter):
    """Names such an item by its URL. Scrapy would put its whole text in the log, which lies among the results."""

    def dropped(self, item: Any, *arguments: Any, **options: Any) -> LogFormatterResult:
        return super().dropped(_url_of(item), *arguments, **options)

    def item_error(self, item: Any, *arguments: Any, **options: Any) -> LogFormatterResult:
        return super().item_error(_url_of(item), *arguments, **options)


def _url_of(item: Any) -> Any:
    return ItemAdapter(item).get("url", "an item") if is_item(item) else item
