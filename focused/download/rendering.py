"""Script-only pages, rendered with scrapy-playwright.

The browser is offline. Each request that a page makes is answered through Scrapy's downloader, so the address guard,
the proxy, robots.txt, the delay and the size limits hold for it, and for each of its redirects.
"""

import asyncio
import logging
import os
import re
import shutil
import time
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from cachetools import FIFOCache
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.settings import BaseSettings

from focused.base.errors import FocusedError, need_extra
from focused.base.executor import Executor
from focused.base.limits import MAX_BODY_BYTES, MAX_REDIRECTS, MAX_RENDER_REQUESTS, MAX_RENDER_SECONDS, MAX_ROBOTS_BYTES
from focused.base.spelling import option, setting
from focused.download.fetcher import Fetcher
from focused.download.requests import OWN_REQUEST, READ_BYTES, REDIRECTS, location_of, raw_response
from focused.extraction.decoding import content_type, decode
from focused.extraction.document import Cut, RawResponse
from focused.extraction.urls import host_of, normalise, resolve_url, without_route

SANDBOX = "FOCUSED_RENDER_SANDBOX"

_HANDLER = "scrapy_playwright.handler.ScrapyPlaywrightDownloadHandler"
_HANDLER_NAME = "focused-browser"
_BROWSERS = ("chromium", "chromium-browser", "google-chrome")
_NO_NETWORK = [
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
]
# What the browser needs to find its libraries, fonts and folders. Any other variable may hold a secret.
_PASSED_ON = re.compile(
    r"PATH|HOME|USER|TMPDIR|TE?MP|TZ|LANG|LANGUAGE|LC_[A-Z]+|XDG_[A-Z]+_(?:HOME|DIRS?)|FONTCONFIG_(?:PATH|FILE)"
    r"|(?:DY)?LD_LIBRARY_PATH|CHROME_DEVEL_SANDBOX|DISPLAY|XAUTHORITY"
    r"|SYSTEMROOT|SYSTEMDRIVE|WINDIR|USERPROFILE|(?:LOCAL)?APPDATA|PROGRAMDATA|PROGRAMFILES"
)
_NO_SANDBOX = re.compile(r"sandboxing failed|without --no-sandbox|no usable sandbox|SUID sandbox|new namespace", re.I)
_HTML = "text/html; charset=utf-8"

logger = logging.getLogger(__name__)


def configure_rendering(settings: BaseSettings) -> None:
    need_extra("scrapy_playwright", "render", option("render", "true"), package="scrapy-playwright")
    options = settings.getdict("PLAYWRIGHT_LAUNCH_OPTIONS")
    if browser := next(filter(None, map(shutil.which, _BROWSERS)), None):
        options.setdefault("executable_path", browser)
    options["args"] = [*options.get("args", ()), *_NO_NETWORK]
    try:
        options["chromium_sandbox"] = settings.getbool(SANDBOX, True)
    except ValueError:
        raise FocusedError(f"Bad value for {setting(SANDBOX)}: it should be true or false.") from None
    options.setdefault("env", {name: value for name, value in os.environ.items() if _PASSED_ON.fullmatch(name)})
    settings.set("PLAYWRIGHT_LAUNCH_OPTIONS", options, settings.maxpriority())
    settings.set("PLAYWRIGHT_MAX_PAGES_PER_CONTEXT", 4, "spider")
    settings["DOWNLOAD_HANDLERS_BY_NAME"][_HANDLER_NAME] = _HANDLER


def _launch_error(report: str) -> FocusedError:
    if _NO_SANDBOX.search(report):
        return FocusedError(
            f"{option('render', 'true')} cannot start Chromium with its sandbox,"
            " as happens for root and in many containers."
            f" Run as another user, or add {setting(SANDBOX, 'false')} to run the pages' scripts without one."
        )
    return FocusedError(
        f"{option('render', 'true')} cannot start a browser: install Chromium, or run `playwright install chromium`."
    )


def _on_one_line(headers: Mapping[str, str]) -> dict[str, str]:
    """Join the values of a repeated header as HTTP does. Chromium hangs on a response that has a newline."""
    return {name: ", ".join(dict.fromkeys(values.splitlines())) for name, values in headers.items()}


@dataclass(slots=True)
class _Rendering:
    page: RawResponse
    requests: int = 0
    cuts: set[str] = field(default_factory=set)


class Renderer:
    """Renders pages in a browser, and makes the requests of their scripts."""

    def __init__(self, crawler: Crawler, fetcher: Fetcher, executor: Executor) -> None:
        self._executor = executor
        self._crawler = crawler
        self._fetcher = fetcher
        self._scripts: FIFOCache[str, RawResponse] = FIFOCache(50)  # a site's pages share theirs
        self._turns: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._asked_at: dict[str, float] = {}

    async def render(self, raw: RawResponse) -> RawResponse:
        """Return the page as its scripts leave it, or unchanged if that fails."""
        from scrapy_playwright.page import PageMethod

        self._asked_at[host_of(raw.url)] = time.monotonic()
        rendering = _Rendering(raw)

        async def intercept(page: Any, request: Request) -> None:
            await page.route("**/*", lambda route: self._answer(route, rendering))

        async def wait_until_quiet(page: Any) -> None:
            try:
                await page.wait_for_load_state("networkidle", timeout=500 * MAX_RENDER_SECONDS)
            except Exception:  # a page that never rests is read as it is
                rendering.cuts.add(Cut.RENDER_TIME)

        meta = {
            "download_handler": _HANDLER_NAME,
            "playwright": True,
            "playwright_context_kwargs": {"offline": True, "service_workers": "block", "accept_downloads": False},
            "playwright_page_init_callback": intercept,
            "playwright_page_goto_kwargs": {"wait_until": "commit"},
            "playwright_page_methods": [PageMethod(wait_until_quiet)],
            "download_slot": f"browser {raw.url}",
        }
        try:
            download = self._crawler.engine.download_async(Request(raw.address or raw.url, meta=meta))
            body = (await asyncio.wait_for(download, MAX_RENDER_SECONDS)).text.encode()
        except Exception as error:
            if "BrowserType.launch" in str(error):
                raise _launch_error(str(error)) from None
            logger.info("Could not render %s: %r", raw.url, error)
            self._crawler.stats.inc_value("focused/setbacks/not rendered")
            return replace(raw, cuts=(*raw.cuts, Cut.NOT_RENDERED))
        if len(body) > MAX_BODY_BYTES:
            rendering.cuts.add(Cut.RENDER_SIZE)
        headers, cuts = {**raw.headers, "content-type": _HTML}, (*raw.cuts, *sorted(rendering.cuts))
        return replace(raw, body=body[:MAX_BODY_BYTES], headers=headers, cuts=cuts)

    async def _answer(self, route: Any, rendering: _Rendering) -> None:
        request, raw, page = route.request, None, rendering.page
        url = resolve_url(request.url)
        is_page = request.is_navigation_request() and url and normalise(url) == without_route(page.url)
        is_wanted = is_page or (url and request.method == "GET" and request.resource_type in ("script", "xhr", "fetch"))
        if is_wanted and rendering.requests == MAX_RENDER_REQUESTS:
            rendering.cuts.add(Cut.RENDER_REQUESTS)
        elif is_page:
            rendering.requests += 1
            body = decode(page.body, content_type(page.headers.get("content-type", "")).charset)[0].encode()
            raw = RawResponse(url=page.url, body=body, headers={"content-type": _HTML})
        elif is_wanted and url:
            rendering.requests += 1
            with suppress(Exception):  # refused or failed
                raw = self._scripts.get(url) or await self._fetch(url)
            if raw and raw.cuts:
                rendering.cuts.update(raw.cuts)
            elif raw and raw.status == 200 and request.resource_type == "script":
                self._scripts[url] = raw
        with suppress(Exception):  # the page has closed
            if raw is None:
                await route.abort()
            else:
                await route.fulfill(status=raw.status, headers=_on_one_line(raw.headers), body=raw.body)

    async def _fetch(self, url: str | None) -> RawResponse | None:
        for _ in range(MAX_REDIRECTS):
            if url is None or await self._is_paused(url) or not await self._robots_allow(url):
                return None
            response = await self._download(url, {})
            await self._executor.run(partial(self._fetcher.retries.obey_retry_after, response))
            if response.status not in REDIRECTS:
                return raw_response(response, url)
            url = location_of(response)
        return None

    async def _is_paused(self, url: str) -> bool:
        return await self._executor.run(lambda: self._fetcher.retries.shared_pause.remaining(url) > 0)

    async def _robots_allow(self, url: str) -> bool:
        robots = self._fetcher.robots
        while robots and (robots_url := robots.missing(url)):
            if not self._fetcher.learn_robots(url, await self._download(robots_url, {READ_BYTES: MAX_ROBOTS_BYTES})):
                return False
        if robots:
            robots.note_use(url)
        return robots is None or robots.allows(url)

    async def _download(self, url: str, meta: dict[str, Any]) -> Response:
        host = host_of(url)
        async with self._turns[host]:
            pause = self._fetcher.leases.pause_after(url)
            await asyncio.sleep(self._asked_at.get(host, -pause) + pause - time.monotonic())
            try:
                return await self._crawler.engine.download_async(
                    Request(
                        url,
                        meta={
                            "download_slot": host,
                            "verbatim_url": True,
                            "download_fail_on_dataloss": False,
                            OWN_REQUEST: True,
                        }
                        | meta,
                    )
                )
            finally:
                self._asked_at[host] = time.monotonic()
                self._executor.post(partial(self._fetcher.leases.rest, url))
