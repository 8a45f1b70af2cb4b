"""A small web on loopback: one server that is both a site and the proxy for any number of made-up hosts."""

import contextlib
import os
import random
import threading
import time
from dataclasses import dataclass, field
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import pairwise
from urllib.parse import parse_qsl, urlsplit

# A crawl looks names up behind a proxy too. With this, glibc asks no name server, so nothing leaves loopback.
os.environ["RES_OPTIONS"] = "attempts:0"

VOCABULARY = {
    "birds": "birds bird sparrow eagle owl heron finch feathers nest beak wings migration plumage flock warbler falcon"
    " songbird perch eggs parrot swallow woodpecker breeding species",
    "tax": "invoice payroll ledger audit deduction mortgage pension dividend accountant refund liability budget"
    " expenses salary receipt interest lender premium quarterly filing revenue statement",
    "cooking": "oven flour butter simmer recipe garlic saucepan bake dough sugar onion roast pastry whisk sauce"
    " vinegar skillet dessert pepper noodles",
    "java programming": "Java programming class interface compiler bytecode method object language virtual machine"
    " library generics thread exception code developer",
    "java island": "Java island Indonesia Jakarta volcano Sumatra Bali province population rice coast temple"
    " Borneo sultanate tropical mountains",
    "java coffee": "java coffee espresso roast beans brew cup caffeine beverage arabica grinder latte drink mug aroma",
}
_COMMON = "and of that with for from which are".split()
_FILLER = (
    "about after all also any as at be been before being between both but by can could did do does each had has have"
    " how if in into is it may more most must no not on one only or other out over should so some such than then there"
    " these they this those through to under up was were what when where while who will would"
).split()


def prose(subject, seed, words=160):
    """Return text on a subject that is unlike the text for any other seed, and varied enough not to be spam."""
    draw = random.Random(f"{subject} {seed}")
    pools = draw.choices([VOCABULARY[subject].split(), _COMMON, _FILLER], [55, 12, 33], k=words)
    return " ".join(map(draw.choice, pools)) + "."


def link(url, anchor, subject=None):
    """Return a link amid a few words on a subject."""
    before, after = (prose(subject, f"{side} {url}", 16) if subject else "" for side in "<>")
    return f'<p>{before} <a href="{escape(url)}">{escape(anchor)}</a> {after}</p>'


def page(subject, seed, *links, title=None, head=""):
    title = title or prose(subject, f"title {seed}", 4)
    return f"<html><head><title>{escape(title)}</title>{head}</head><body><p>{prose(subject, seed)}</p>{''.join(links)}"


@dataclass
class Answer:
    body: object = ""  # text, bytes, or an iterable of bytes to stream
    status: int = 200
    headers: dict = field(default_factory=dict)
    delay: float = 0.0
    head: bytes | None = None  # sent as it is, in place of the status and headers; then the connection closes


@dataclass
class Visit:
    url: str
    headers: dict
    began: float
    sent: int = 0
    body: bytes = b""

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.url).query))


def redirect(target, status=302):
    return Answer(status=status, headers={"Location": target})


def in_turn(*answers):
    """Give these answers one by one, and then the last for ever."""
    left = list(answers)
    return lambda visit: left.pop(0) if len(left) > 1 else left[0]


class Web(dict):
    """Maps a URL, or a prefix ending in *, to markup, an Answer, or a function from a Visit to either."""

    def __init__(self, address="127.0.0.1", tls=None):
        super().__init__()
        self.visits = []
        self.latency = 0.0
        self._server = _Server((address, 0), _Handler)
        self._server.web = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://{address}:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    @property
    def fetched(self):
        """The URLs asked for, in order, but for robots.txt and tdmrep.json."""
        return [visit.url for visit in self.visits if not visit.url.endswith(("/robots.txt", "/tdmrep.json"))]

    def gaps(self, host):
        times = [visit.began for visit in self.visits if urlsplit(visit.url).netloc == host]
        return [later - earlier for earlier, later in pairwise(times)]

    def answer(self, visit):
        found = self.get(visit.url)
        if found is None:
            prefixes = (key for key in list(self) if key.endswith("*") and visit.url.startswith(key[:-1]))
            found = self.get(max(prefixes, key=len, default=None), Answer(status=404))
        found = found(visit) if callable(found) else found
        return found if isinstance(found, Answer) else Answer(found)

    def add_site(self, host, count, subject="birds", fan=4):
        """Add a tree of pages on one subject, and return their URLs."""
        urls = [f"http://{host}/{subject.replace(' ', '-')}/{number}" for number in range(count)]
        for number, url in enumerate(urls):
            children = urls[number * fan + 1 : (number + 1) * fan + 1]
            self[url] = page(
                subject, url, *(link(child, prose(subject, child, 3) + f" {subject}", subject) for child in children)
            )
        return urls


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, request, client_address):
        pass  # killed crawlers hang up


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        web = self.server.web
        url = self.path if self.path.startswith("http") else web.url + self.path
        visit = Visit(url, {name.lower(): value for name, value in self.headers.items()}, time.monotonic())
        web.visits.append(visit)
        visit.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        answer = web.answer(visit)
        time.sleep(answer.delay + web.latency)
        body = answer.body.encode() if isinstance(answer.body, str) else answer.body
        framing = {"Content-Length": len(body)} if isinstance(body, bytes) else {"Connection": "close"}
        with contextlib.suppress(OSError):
            if answer.head is not None:
                self.close_connection = True
                self.wfile.write(answer.head + body)
                return
            self.send_response(answer.status)
            for name, value in ({"Content-Type": "text/html"} | framing | answer.headers).items():
                self.send_header(name, value)
            self.end_headers()
            if self.command == "HEAD":
                return
            for chunk in [body] if isinstance(body, bytes) else body:
                self.wfile.write(chunk)
                visit.sent += len(chunk)

    do_POST = do_HEAD = do_GET

    def do_CONNECT(self):
        self.server.web.visits.append(Visit(f"https://{self.path}/", {}, time.monotonic()))
        self.send_error(502)

    def log_message(self, *args):
        pass
