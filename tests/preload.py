"""What every crawl loads, loaded once in the process that they are forked from."""

from focused.console.process import use_one_thread

use_one_thread()
# ruff: noqa: E402
import scrapy.cmdline  # noqa: F401

from focused.extraction.languages import load_detector
from focused.extraction.sites import site_of
from focused.representation.embeddings import load_embedder
from focused.representation.wordnet_reader import open_wordnet

load_embedder("")
open_wordnet()
load_detector()
site_of("a.test")
