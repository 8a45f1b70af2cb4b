"""The user's contact address: from the argument `contact`, or asked for before a crawl goes to Wikimedia."""

import os
import sys
from contextlib import suppress

from scrapy.settings import BaseSettings

from focused.base.errors import FocusedError
from focused.base.spelling import option
from focused.base.terminal import say
from focused.console.questions import PATIENCE_SECONDS, can_ask, typed_line
from focused.crawler.options import Configuration, Options
from focused.crawler.resume import is_new, remember_contact
from focused.extraction.directives import has_contact
from focused.sources.names import DEFAULT_SERVICES, owner_of_url
from focused.sources.seeds import read_urls
from focused.sources.wikimedia import is_wikimedia


def settle_contact(options: Options, settings: BaseSettings) -> None:
    """Set FOCUSED_CONTACT to the argument. With neither, ask for it in a terminal if Wikimedia will want it."""
    if options.contact is not None:
        remember_contact(settings, options.contact)
        return
    has_terminal = sys.stderr and sys.stderr.isatty() and can_ask()
    if has_terminal and _is_wanted(options, settings) and (typed := _ask()):
        remember_contact(settings, typed)


def _is_wanted(options: Options, settings: BaseSettings) -> bool:
    configuration = Configuration.read(settings)
    own_agent = configuration.user_agent if settings.getpriority("USER_AGENT") else ""
    headers = settings.getdict("DEFAULT_REQUEST_HEADERS")
    own_agent = next((str(value) for name, value in headers.items() if name.lower() == "user-agent"), own_agent)
    if "focused_contact" in configuration.model_fields_set or has_contact(own_agent):
        return False
    if not is_new(settings):  # it was asked when the crawl began, so only new start pages count
        return _starts_at_wikimedia(options)
    return _searches_wikimedia(options, configuration.focused_search_url) or _starts_at_wikimedia(options)


def _searches_wikimedia(options: Options, url: str) -> bool:
    has_start = options.seeds is not None or bool(options.site)
    services = options.search or (() if has_start else DEFAULT_SERVICES)
    if url and owner_of_url(services) == "wikipedia":
        return _names_wikimedia(url)
    return "wikipedia" in services


def _starts_at_wikimedia(options: Options) -> bool:
    lists = (options.seeds, options.examples, options.counterexamples, options.site)
    return any(_names_wikimedia(place) for places in lists for place in places or ())


def _names_wikimedia(place: str) -> bool:
    """Whether a list of URLs, or its file, has one of Wikimedia's."""
    path = os.path.expanduser(place.removeprefix("file://"))
    if os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path)):  # a pipe can be read only once
        return False
    with suppress(FocusedError):  # it is a document, or the crawl will say what is wrong with it
        return any(map(is_wikimedia, read_urls(place, "seeds")[0]))
    return False


def _ask() -> str:
    """Return the address that the user types, or nothing."""
    say("Wikimedia may refuse a crawler that names nobody to contact. Every site that is crawled sees what you give.")
    say(f"To skip this question, add {option('contact', 'ADDRESS')} or set FOCUSED_CONTACT.")
    while True:
        say(f"Type your email address or a URL, and Enter. With none, the crawl goes on in {PATIENCE_SECONDS} s.")
        typed = typed_line(PATIENCE_SECONDS)
        if not typed or (typed.isascii() and typed.isprintable() and has_contact(typed)):
            return typed
        say("That is no address that Wikimedia could reach.")
