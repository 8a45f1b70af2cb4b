"""The standard library's documentation as a site on loopback, and a crawl of it."""

import importlib
import inspect
import json
import os
import pkgutil
import pydoc
import subprocess
import sys
import threading
import warnings
from html import escape
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from types import ModuleType

from focused.base.terminal import printable
from focused.store.folders import new_folder

PAGES = 30

# Importing these opens a browser or a window, prints, or runs tests.
_NOT_SERVED = {"antigravity", "this", "idlelib", "turtle", "turtledemo", "tkinter", "test", "lib2to3", "distutils"}
_MODULES = sorted(name for name in sys.stdlib_module_names - _NOT_SERVED if not name.startswith("_"))


def _load(name: str) -> ModuleType | None:
    if name.partition(".")[0] not in _MODULES or any(part[:1] == "_" or "test" in part for part in name.split(".")[1:]):
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            return importlib.import_module(name)
    except Exception:  # a module for another system may raise anything
        return None


def _listing(names: list[str]) -> str:
    modules = [(name, module) for name in names if (module := _load(name))]
    rows = (
        f'<li><a href="/{n.replace(".", "/")}/">{n}</a>: {escape(pydoc.splitdoc(m.__doc__ or "")[0])}'
        for n, m in modules
    )
    return f"<ul>{''.join(rows)}</ul>"


def _page(name: str) -> str | None:
    if not name:
        return f"<title>The Python standard library</title>{_listing(_MODULES)}"
    module = _load(name)
    if module is None:
        return None
    members = [(key, value) for key, value in vars(module).items() if not key.startswith("_")]
    inside = [f"{name}.{found.name}" for found in pkgutil.iter_modules(getattr(module, "__path__", []))]
    used = [value.__name__ for _, value in members if inspect.ismodule(value) and value.__name__ not in inside]
    own = [(key, value) for key, value in members if getattr(value, "__module__", None) == name]
    entries = "".join(f"<h3>{key}</h3><p>{escape(pydoc.getdoc(value))}" for key, value in own)
    title = escape(f"{name}: {pydoc.splitdoc(module.__doc__ or '')[0]}".removesuffix(": "))
    text = f"<h1>{name}</h1><p>{escape(module.__doc__ or '')}</p>{_listing(inside)}{entries}"
    return f'<title>{title}</title><nav><a href="/">All modules</a>{_listing(used)}</nav><main>{text}</main>'


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        page = _page(self.path.strip("/").replace("/", "."))
        self.send_response(200 if page else 404)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.end_headers()
        self.wfile.write((page or "").encode(errors="replace"))

    def log_message(self, format: str, *args: object) -> None:
        pass


def run_demo(topic: str, arguments: list[str], settings: list[str]) -> int:
    """Crawl from the index of all modules, show what was kept, and return the crawl's exit status."""
    given = dict(setting.partition("=")[::2] for setting in settings)
    folder = Path(given.get("JOBDIR") or new_folder(f"demo {topic}"))
    with HTTPServer(("127.0.0.1", 0), _Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        site = f"http://127.0.0.1:{server.server_port}/"
        print(f"Serving the standard library's documentation at {site} and crawling it for {topic!r}.", flush=True)
        command = [sys.executable, "-m", "focused", "crawl"]
        for argument in (f"topic={topic}", f"seeds={site}", f"max_pages={PAGES}", *arguments):
            command += ["-a", argument]
        for setting in (f"JOBDIR={folder}", "DOWNLOAD_DELAY=0", "FOCUSED_EMBEDDINGS=static", *settings):
            command += ["-s", setting]
        search_path = os.pathsep.join(filter(None, [str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH")]))
        status = subprocess.call(command, env=os.environ | {"no_proxy": "127.0.0.1", "PYTHONPATH": search_path})
        server.shutdown()
    if status == 0:
        print("\nrelevance  page")
        for item in sorted(json.loads((folder / "pages.json").read_bytes()), key=lambda item: -item["relevance"]):
            print(f"{item['relevance']:9.2f}  {printable(item['title'])[:90]}")
    return status
