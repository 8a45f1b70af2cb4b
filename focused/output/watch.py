"""The live page's server, which answers only on loopback and to those who have its address."""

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
from pathlib import Path
from typing import Any, TypeVar

import orjson
from aiohttp import web
from aiohttp.http import HttpProcessingError

from focused.base.errors import FocusedError
from focused.output.follower import Follower
from focused.output.html_page import as_json, page_of
from focused.output.offline import apply_marks
from focused.output.snapshot import StoredSnapshot
from focused.relevance.labels import verdicts_in
from focused.sources.seeds import as_url
from focused.store.folders import is_locked
from focused.store.mark_log import Mark, mark_times, post_marks, unread_marks
from focused.store.sqlite.database import FILE_NAME

LOOPBACK = "127.0.0.1"
LOOK_SECONDS = 1.0
LONGEST_PAUSE = 15.0  # seconds between tries to apply marks; the pause doubles up to this
BEGIN_SECONDS = 30.0  # for a crawl to make its folder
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


class Server:
    """Serves one crawl's live page on loopback, and stores and applies the marks made there."""

    def __init__(self, folder: Path) -> None:
        """Open the crawl in the folder, or raise FocusedError."""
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
        gets["/links"] = self._links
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
        """Refuse a request without the token, or from another origin. Any port may stand in `Host`, for SSH tunnels."""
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
        page = await self._ask(lambda: page_of(self._follower.topic, state | self._mark_status(state)))
        return web.Response(body=page, content_type="text/html", charset="utf-8")

    async def _state(self, request: web.Request) -> web.Response:
        """Send what the browser lacks. It says which version and epoch it has, and how many rows."""
        version, epoch, rows = (int(request.query[name]) for name in ("version", "epoch", "rows"))
        state = self._note(await self._ask(self._follower.state))
        start = rows if epoch == state["epoch"] else 0
        news = {} if version == state["version"] else state | {"rows": state["rows"][start:], "start": start}
        return _json(news | self._mark_status(state))

    async def _text(self, request: web.Request) -> web.Response:
        return _json(await self._ask(lambda: self._follower.page(int(request.query["id"]))))

    async def _explain(self, request: web.Request) -> web.Response:
        url = as_url(request.query["url"])
        return _json(await self._ask(lambda: self._follower.explain(url)) if url else ["That is no http or https URL."])

    async def _links(self, request: web.Request) -> web.Response:
        asked = request.query["words"], request.query["state"], int(request.query["count"])
        return _json(await self._ask(lambda: self._follower.links(*asked)))

    async def _mark(self, request: web.Request) -> web.Response:
        """Store a mark. An undo names the verdict and time that it `replaces`, and is ignored if those differ."""
        mark = orjson.loads(await request.read())  # which refuses deep nesting
        if type(mark["id"]) is not int or not isinstance(mark["relevant"], bool | None):
            raise TypeError
        url, at = self._follower.url_of(mark["id"], mark.get("crawl")), None
        with StoredSnapshot.of_folder(self._folder) as snapshot:
            record = snapshot.record
            before = {**verdicts_in(record.labels()), **unread_marks(self._folder, record)[0]}.get(url)
        if "replaces" not in mark or mark["replaces"] == [before, mark_times(self._folder).get(url)]:
            at = post_marks(self._folder, {url: Mark(mark["relevant"])})[url]
            self._marked.set()
        return _json({"at": at, "before": before})

    def _note(self, state: dict[str, Any]) -> dict[str, Any]:
        """Have the marks applied if the state shows that another process has left some, and return it."""
        if _is_due(state) and not self._is_applying:
            self._marked.set()
        return state

    def _mark_status(self, state: dict[str, Any]) -> dict[str, Any]:
        return {"is_applying": self._is_applying or _is_due(state), "trouble": self._trouble}

    async def _keep_applying(self) -> None:
        """Apply marks as they come, and try again after a failure. Those that come meanwhile are applied together."""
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
    """Whether a log record is worth showing. A malformed request has had its refusal, and needs no traceback."""
    return not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError | web.RequestPayloadError))


def _json(value: Any) -> web.Response:
    return web.Response(body=as_json(value), content_type="application/json")


def wait_for_crawl(folder: Path, tell: Callable[[str], None]) -> None:
    """Wait for a crawl that is started at the same time, unless the folder holds something else."""
    deadline, has_told = time.monotonic() + BEGIN_SECONDS, False
    while True:
        with suppress(FocusedError, sqlite3.Error), StoredSnapshot.of_folder(folder):
            return
        has_files = folder.is_file() or any(folder.glob("[!.]*"))
        is_starting = (folder / FILE_NAME).exists() and is_locked(folder)
        if not is_starting and (has_files or time.monotonic() > deadline):
            return
        if not has_told:
            tell(f"Waiting for a crawl to begin in {folder}.")
            has_told = True
        time.sleep(LOOK_SECONDS / 4)


def has_screen() -> bool:
    """Whether there is a graphical display. Without one, a text browser would take over the terminal."""
    return sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))


@contextmanager
def opened_in_browser(address: str) -> Iterator[None]:
    """Open the address in a browser, through a private file that redirects: anyone can read a command line."""
    snaps = Path(os.path.expanduser("~/snap"))
    parent = snaps.parent if snaps.is_dir() else None  # a browser that is a snap, as on Ubuntu, has a /tmp of its own
    with tempfile.TemporaryDirectory(prefix="focused-watch-", dir=parent) as folder:
        path = Path(folder, "open.html")
        path.touch(0o600)
        path.write_text(_REDIRECT.format(html.escape(address)), "utf-8")
        threading.Thread(target=webbrowser.open, args=(path.as_uri(),), daemon=True).start()
        yield
