"""Opening an address that holds a secret in the user's browser."""

import html
import os
import sys
import tempfile
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_REDIRECT = """<!DOCTYPE html>
<meta charset="utf-8">
<meta http-equiv="refresh" content="0; url={0}">
<title>focused watch</title>
<a href="{0}">Open the crawl's page</a>
"""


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
