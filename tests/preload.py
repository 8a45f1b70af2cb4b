"""What every crawl loads, loaded once in the process that they are forked from."""

import gc
from importlib import import_module

from focused.console.process import use_one_thread

use_one_thread()
# ruff: noqa: E402
from scrapy.settings import default_settings

from focused.extraction.languages import load_detector
from focused.extraction.sites import site_of
from focused.representation.embeddings import load_embeddings
from focused.representation.interpretation import TopicReader
from focused.results.view import _environment
from focused.runtime.wiring import COMPONENTS

for name in (
    "scrapy.cmdline",
    "scrapy.commands.check",
    "scrapy.core.engine",
    "focused.runtime.launch",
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
reader = TopicReader("birds", "en", load_embeddings().words)  # the usual topic, whose part of WordNet then stays parsed
reader.topic(reader.choose_senses([]))
for name in ("header", "overview", "page"):
    _environment().get_template(f"{name}.html")
load_detector()
site_of("a.test")
gc.freeze()  # a collection in a fork would copy every page of memory that it walks
