"""A topic-focused web crawler for Scrapy. docs/reference.md lists the public names."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from focused.api.crawling import crawl
from focused.api.exporting import export
from focused.api.item import Item
from focused.api.judging import Judge
from focused.base.errors import FocusedError
from focused.base.version import __version__

if TYPE_CHECKING:
    from focused.api.models import load_model
    from focused.links.strategies.base import Strategy

__all__ = ["FocusedError", "Item", "Judge", "Strategy", "__version__", "crawl", "export", "load_model"]
_SLOW_TO_IMPORT = {"load_model": "focused.api.models", "Strategy": "focused.links.strategies.base"}


def __getattr__(name: str) -> Any:
    if name not in _SLOW_TO_IMPORT:
        raise AttributeError(f"module 'focused' has no attribute {name!r}")
    return getattr(import_module(_SLOW_TO_IMPORT[name]), name)
