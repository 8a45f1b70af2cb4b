"""A crawl of the demo's site on loopback, and what a breadth-first crawl would spend on the same pages."""

import json
import os
import subprocess
import sys
import threading
from collections.abc import Collection, Mapping, Sequence
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import urlsplit

from focused.base.terminal import printable
from focused.console.demo_site import SUBJECTS, TITLE, Page, handbook
from focused.output.snapshot import StoredSnapshot
from focused.store.folders import new_folder

PAGES = 30


class _Server(HTTPServer):
    def __init__(self, pages: Mapping[str, Page]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.pages = pages


class _Handler(BaseHTTPRequestHandler):
    server: _Server

    def do_GET(self) -> None:
        page = self.server.pages.get(self.path)
        self.send_response(200 if page else 404)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.end_headers()
        self.wfile.write(page.html.encode() if page else b"")

    def log_message(self, format: str, *args: object) -> None:
        pass


def run_demo(topic: str, arguments: list[str], settings: list[str]) -> int:
    """Crawl from the site's front page, show what was kept at what cost, and return the crawl's exit status."""
    given = dict(setting.partition("=")[::2] for setting in settings)
    folder = Path(given.get("JOBDIR") or new_folder(f"demo {topic}"))
    pages = handbook()
    with _Server(pages) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        site = f"http://127.0.0.1:{server.server_port}/"
        print(f"Serving {TITLE}, a made-up site of {len(pages)} pages, at {site}")
        print(f"Crawling it for {topic!r} from its front page, as --site does.", flush=True)
        command = [sys.executable, "-m", "focused", "crawl"]
        for argument in (f"topic={topic}", f"site={site}", f"max_pages={PAGES}", *arguments):
            command += ["-a", argument]
        for setting in (f"JOBDIR={folder}", "DOWNLOAD_DELAY=0", "FOCUSED_EMBEDDINGS=static", *settings):
            command += ["-s", setting]
        search_path = os.pathsep.join(filter(None, [str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH")]))
        status = subprocess.call(command, env=os.environ | {"no_proxy": "127.0.0.1", "PYTHONPATH": search_path})
        server.shutdown()
    if status == 0:
        _show_results(folder, pages)
    return status


def _show_results(folder: Path, pages: Mapping[str, Page]) -> None:
    items = json.loads((folder / "pages.json").read_bytes())
    if not items:
        print(f"\nThe site's subjects are {', '.join(SUBJECTS)}.")
        return
    print("\nrelevance  page")
    for item in sorted(items, key=lambda item: -item["relevance"]):
        print(f"{item['relevance']:9.2f}  {printable(item['title'])[:90]}")
    kept = {urlsplit(item["url"]).path for item in items}
    with StoredSnapshot.of_folder(folder) as snapshot:
        crawled = [urlsplit(page.url).path for page in snapshot.record.pages(whole=False)]
    print("\nDownloads until the last of these pages was found:")
    print(f"{_downloads_for(kept, crawled):9}  this crawl, which made {len(crawled)} in all")
    print(f"{_downloads_for(kept, _breadth_first(pages)):9}  a breadth-first crawl of the same links")


def _breadth_first(pages: Mapping[str, Page]) -> list[str]:
    """Return the paths in the order in which a breadth-first crawl from the front page downloads them."""
    order = ["/"]
    for path in order:  # it grows meanwhile
        order.extend([target for target in pages[path].links if target not in order])
    return order


def _downloads_for(wanted: Collection[str], order: Sequence[str]) -> int:
    """Return how many of the paths must be downloaded, in this order, to have the wanted ones among them."""
    return max((count for count, path in enumerate(order, 1) if path in wanted), default=0)
