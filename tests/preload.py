"""What every crawl loads, loaded once in the process that they are forked from."""

import gc
from importlib import import_module

from focused.console.process import use_one_thread

use_one_thread()
# ruff: noqa: E402
from scrapy.settings import default_settings

from focused.extraction.language import load_detector
from focused.extraction.urls import site_of
from focused.output.html_page import _environment
from focused.runtime.defaults import COMPONENTS
from focused.text.encoders import load_embeddings
from focused.topic.builder import TopicBuilder

for name in (
    "scrapy.cmdline",
    "scrapy.commands.check",
    "scrapy.core.engine",
    "focused.launch",
    "bs4",
    "jinja2",
    "joblib",
    "redis",
    "turbohtml",
):
    import_module(name)
for path in (
    *default_settings.DOWNLOADER_MIDDLEWARES_BASE,
    *default_settings.SPIDER_MIDDLEWARES_BASE,
    *(path for table in COMPONENTS.values() for path in table if path.startswith("focused.")),
):
    import_module(path.rpartition(".")[0])
builder = TopicBuilder("birds", "en", load_embeddings().words)
builder.topic(builder.choose_senses([]))
for name in ("header", "overview", "page"):
    _environment().get_template(f"{name}.html")
load_detector()
site_of("a.test")
gc.freeze()  # a collection in a fork would copy every page of memory that it walks
