"""The live page: what it shows, and its server, which answers only on loopback and to those who have its address."""

import asyncio
import html
import logging
import os
import secrets
import sqlite3
import sys
import tempfile
import threading
import time
import webbrowser
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any, TypeVar

import orjson
from aiohttp import web
from aiohttp.http import HttpProcessingError

from focused.base.errors import FocusedError
from focused.crawler.export_buffer import Progress
from focused.frontier.base import Ending, Entry
from focused.output.explain import Explainer
from focused.output.html_page import ROWS, as_json, page_of, state_of
from focused.output.offline import apply_marks, is_behind
from focused.output.report import Highlighter
from focused.output.snapshot import Snapshot, StoredSnapshot
from focused.output.summary import Summary
from focused.relevance.labels import verdicts_in
from focused.sources.seeds import as_url
from focused.store.folders import is_locked
from focused.store.formats import MetadataKey
from focused.store.mark_log import mark_times, post_marks, unread_marks
from focused.store.pages import Page, Status

SHARE = 0.015  # of the time, spent on following a running crawl
TROUBLED_LINKS = 5_000  # of each ending, from which the examples of failures are taken
LONGEST_TEXT = 200_000

LOOPBACK = "127.0.0.1"
LOOK_SECONDS = 1.0
LONGEST_PAUSE = 15.0  # seconds between tries to apply marks; the pause doubles up to this
LARGEST_BODY = 2**14  # bytes; a mark takes under a hundred

_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}

Result = TypeVar("Result")

logger = logging.getLogger(__name__)

_REDIRECT = """<!DOCTYPE html>
<meta charset="utf-8">
<meta http-equiv="refresh" content="0; url={0}">
<title>focused watch</title>
<a href="{0}">Open the crawl's page</a>
"""


class Follower:
    """Call it from one thread at a time."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._pages: dict[int, Page] = {}
        self._basis: object = None
        self._settled_id = 0  # the rows up to it stay as they are, while the basis does
        self._state: dict[str, Any] = {}
        self._urgent: object = None  # a change to this is shown at once
        self._progress: object = None
        self._due = 0.0
        self._links: tuple[list[Entry], list[Entry]] = ([], [])
        self._links_due = 0.0
        self.topic = ""

    def state(self) -> dict[str, Any]:
        """Its `version` rises with any change, and its `epoch` when earlier rows have changed too."""
        with StoredSnapshot.of_folder(self._folder) as snapshot:
            record, locked = snapshot.record, is_locked(self._folder)
            unread = unread_marks(self._folder, record)[0]
            stop = record.get_metadata(MetadataKey.STOP)
            behind = bool(unread) or (is_behind(self._folder, record) and bool(stop or not locked))
            marks = record.labels(), record.get_metadata(MetadataKey.CHANGED)
            urgent = (stop, bool(stop) or locked, unread, behind, *marks)
            progress = (record.counts(), record.get_metadata(MetadataKey.NEXT), record.get_metadata(MetadataKey.ROWS))
            if urgent != self._urgent or (progress != self._progress and time.monotonic() >= self._due):
                if urgent != self._urgent and stop:
                    self._links_due = 0.0
                troubled, dropped = self._some_links(snapshot)
                began = time.thread_time()
                state = state_of(self._summary(snapshot), troubled, dropped, is_locked=locked, unread=unread)
                rows, epoch = self._state.get("rows", []), self._state.get("epoch", 0)
                state["epoch"] = epoch + (state["rows"][: len(rows)] != rows)
                state["version"], state["has_unread"] = self._state.get("version", 0) + 1, behind
                self._due = time.monotonic() + (time.thread_time() - began) / SHARE * bool(self._state)
                self._state, self._urgent, self._progress = state, urgent, progress
                self.topic = snapshot.options.topic
        return self._state

    def page(self, page_id: int) -> dict[str, Any]:
        with StoredSnapshot.of_folder(self._folder) as snapshot:
            page = snapshot.record.page(self._pages[page_id].id)
            text = "" if page.status == Status.OPTED_OUT else page.text
            passages = Highlighter(snapshot).passages(text)
        return {"text": text[:LONGEST_TEXT], "isCut": len(text) > LONGEST_TEXT, "passages": passages}

    def explain(self, url: str) -> list[str]:
        with StoredSnapshot.of_folder(self._folder) as snapshot:
            return list(Explainer(self._summary(snapshot)).explain(url))

    def url_of(self, page_id: int) -> str:
        return self._pages[page_id].url

    def _summary(self, snapshot: StoredSnapshot) -> Summary:
        """Read again only the pages whose rows may have changed."""
        progress = Progress.of(snapshot.record)
        if (basis := (progress.revision, snapshot.rows.pipelines)) != self._basis:
            self._basis, self._settled_id = basis, 0
        for page_id, _, status, relevance in snapshot.record.verdicts():
            page = self._pages.get(page_id)
            if page is None or page_id > self._settled_id:
                self._pages[page_id] = snapshot.record.page(page_id, whole=False)
            elif (page.status, page.relevance) != (status, relevance):
                self._pages[page_id] = replace(page, status=Status(status), relevance=relevance)
        self._settled_id = progress.last_id
        return Summary(snapshot, pages=self._pages.values())

    def _some_links(self, snapshot: Snapshot) -> tuple[list[Entry], list[Entry]]:
        """Return troubled and dropped ones. Finding them takes a pass over all links."""
        if time.monotonic() >= self._links_due:
            began, links = time.thread_time(), snapshot.links
            troubled = chain(*(islice(links.entries(each), TROUBLED_LINKS) for each in (Ending.FAILED, Ending.SKIPPED)))
            self._links = list(troubled), links.best(snapshot.floor, ROWS)
            self._links_due = time.monotonic() + (time.thread_time() - began) / (SHARE / 3)
        return self._links


class Server:
    def __init__(self, folder: Path) -> None:
        """Raise FocusedError unless the folder holds a crawl."""
        self._folder = folder
        self._token = secrets.token_urlsafe(24)
        self._follower = Follower(folder)
        self._thread = ThreadPoolExecutor(1)
        self._marked = asyncio.Event()
        self._is_applying = False
        self._trouble = ""
        self._note(self._follower.state())

    async def serve(self, port: int, announce: Callable[[str], object]) -> None:
        """Serve until cancelled."""
        app = web.Application(middlewares=[self._guard], client_max_size=LARGEST_BODY)
        gets = {"/": self._page, "/state": self._state, "/text": self._text, "/explain": self._explain}
        app.add_routes([*(web.get(path, handler) for path, handler in gets.items()), web.post("/mark", self._mark)])
        logger.addFilter(_is_our_fault)
        runner = web.AppRunner(app, logger=logger, access_log=None, shutdown_timeout=1)
        await runner.setup()
        try:
            try:
                await web.TCPSite(runner, LOOPBACK, port).start()
            except OSError as error:
                cause = str(error).rpartition(": ")[2].rpartition("] ")[2]
                raise FocusedError(
                    f"Cannot listen on port {port} ({cause}): leave out --port, or give another."
                ) from None
            announce(f"http://{LOOPBACK}:{runner.addresses[0][1]}/?token={self._token}")
            await self._keep_applying()
        finally:
            await runner.cleanup()

    @web.middleware
    async def _guard(
        self, request: web.Request, handler: Callable[[web.Request], Awaitable[web.StreamResponse]]
    ) -> web.StreamResponse:
        """Any port may stand in `Host`, so that an SSH tunnel works."""
        host = request.headers.get("Host", "")
        is_ours = host.partition(":")[0] in (LOOPBACK, "localhost")
        if not is_ours or request.headers.get("Origin", f"http://{host}") != f"http://{host}":
            raise web.HTTPForbidden(text="This page answers only at its own address.")
        if not secrets.compare_digest(request.query.get("token", "").encode(errors="replace"), self._token.encode()):
            raise web.HTTPForbidden(text="Open the whole address that `focused watch` printed, with its token.")
        try:
            response = await handler(request)
        except (KeyError, TypeError, ValueError, web.RequestPayloadError):
            raise web.HTTPBadRequest(text="No such page, or a malformed request.") from None
        except (FocusedError, OSError, sqlite3.Error) as error:
            raise web.HTTPServiceUnavailable(text=str(error)) from None
        response.headers.update(_HEADERS)
        return response

    async def _page(self, request: web.Request) -> web.Response:
        state = self._note(await self._ask(self._follower.state))
        page = await self._ask(lambda: page_of(self._follower.topic, state | self._doings(state)))
        return web.Response(body=page, content_type="text/html", charset="utf-8")

    async def _state(self, request: web.Request) -> web.Response:
        """Send what the browser lacks. It says which version and epoch it has, and how many rows."""
        version, epoch, rows = (int(request.query[name]) for name in ("version", "epoch", "rows"))
        state = self._note(await self._ask(self._follower.state))
        start = rows if epoch == state["epoch"] else 0
        news = {} if version == state["version"] else state | {"rows": state["rows"][start:], "start": start}
        return _json(news | self._doings(state))

    async def _text(self, request: web.Request) -> web.Response:
        return _json(await self._ask(lambda: self._follower.page(int(request.query["id"]))))

    async def _explain(self, request: web.Request) -> web.Response:
        url = as_url(request.query["url"])
        return _json(await self._ask(lambda: self._follower.explain(url)) if url else ["That is no http or https URL."])

    async def _mark(self, request: web.Request) -> web.Response:
        """An undo names the verdict that it `replaces` and its time, and is not stored if the page has another."""
        mark = orjson.loads(await request.read())  # which refuses deep nesting
        if type(mark["id"]) is not int or not isinstance(mark["relevant"], bool | None):
            raise TypeError
        url, at = self._follower.url_of(mark["id"]), None
        with StoredSnapshot.of_folder(self._folder) as snapshot:
            record = snapshot.record
            before = {**verdicts_in(record.labels()), **unread_marks(self._folder, record)[0]}.get(url)
        if "replaces" not in mark or mark["replaces"] == [before, mark_times(self._folder).get(url)]:
            at = post_marks(self._folder, {url: mark["relevant"]})[url]
            self._marked.set()
        return _json({"at": at, "before": before})

    def _note(self, state: dict[str, Any]) -> dict[str, Any]:
        """Have the marks applied if the state shows that another process has left some, and return it."""
        if _is_due(state) and not self._is_applying:
            self._marked.set()
        return state

    def _doings(self, state: dict[str, Any]) -> dict[str, Any]:
        return {"is_applying": self._is_applying or _is_due(state), "trouble": self._trouble}

    async def _keep_applying(self) -> None:
        """Marks that come while it works are applied together afterwards. After a failure it tries again."""
        while await self._marked.wait():
            self._is_applying, pause = True, LOOK_SECONDS
            while not await self._try_applying():
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._marked.wait(), pause)
                pause = min(2 * pause, LONGEST_PAUSE)
            self._is_applying = False

    async def _try_applying(self) -> bool:
        self._marked.clear()
        try:
            while self._trouble or _is_due(await self._ask(self._follower.state)):
                is_applied = await asyncio.to_thread(apply_marks, self._folder)
                self._trouble = ""
                if not is_applied:
                    await asyncio.sleep(LOOK_SECONDS)  # the crawl may die before it has taken them
        except (FocusedError, OSError, sqlite3.Error) as error:
            self._trouble = (
                f"The marks are stored, but the results could not be rewritten: {str(error).rstrip('.')}."
                " The files do not hold what this page shows. It will try again."
            )
        return not self._trouble

    async def _ask(self, work: Callable[[], Result]) -> Result:
        return await asyncio.wrap_future(self._thread.submit(work))


def _is_due(state: dict[str, Any]) -> bool:
    """Whether there are marks that the crawl or its files lack."""
    return bool(state["has_unread"])


def _is_our_fault(record: logging.LogRecord) -> bool:
    """A malformed request has been answered with its refusal, and is not worth a traceback."""
    return not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError | web.RequestPayloadError))


def _json(value: Any) -> web.Response:
    return web.Response(body=as_json(value), content_type="application/json")


def has_screen() -> bool:
    """Without one, a text browser would take over the terminal."""
    return sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))


@contextmanager
def opened_in_browser(address: str) -> Iterator[None]:
    """Every user of a machine can read command lines, so the browser is given a private file that redirects."""
    snaps = Path(os.path.expanduser("~/snap"))
    parent = snaps.parent if snaps.is_dir() else None  # a browser that is a snap, as on Ubuntu, has a /tmp of its own
    with tempfile.TemporaryDirectory(prefix="focused-watch-", dir=parent) as folder:
        path = Path(folder, "open.html")
        path.touch(0o600)
        path.write_text(_REDIRECT.format(html.escape(address)), "utf-8")
        threading.Thread(target=webbrowser.open, args=(path.as_uri(),), daemon=True).start()
        yield
