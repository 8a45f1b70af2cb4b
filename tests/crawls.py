"""A crawl in this process and in memory, fed with pages by hand."""

from focused.crawler.crawl import DEFAULT_SETTINGS, Crawl
from focused.crawler.options import Options
from focused.extraction.document import RawResponse
from focused.links.model_files import load_model
from focused.store.sqlite.store import LocalStore
from tests.web import link, page


def new_crawl(store=None, settings=DEFAULT_SETTINGS, **arguments):
    return Crawl(Options(topic="birds", **arguments), store or LocalStore(None), load_model("nb"), settings)


def add_page(crawl, url, subject="birds", links=()):
    """Record a page on a subject. Each link is a URL and its anchor text."""
    body = page(subject, url, *(link(*each) for each in links)).encode()
    document = crawl.reader.extract(RawResponse(url=url, body=body)).document
    return crawl.record(crawl.adopt(url), crawl.reader.parse(document))
