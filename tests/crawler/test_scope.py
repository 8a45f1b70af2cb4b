"""One page once, traps, limits, and the address guard."""

import asyncio
import gzip
import itertools
import json
import socket
import threading
import time
from contextlib import nullcontext
from functools import partial
from types import SimpleNamespace

import pytest
import twisted.internet
from scrapy import Request
from scrapy.signalmanager import SignalManager

from focused.crawler.scope import Scope, first_private, is_private
from focused.download.cancellation import Cancellation
from focused.download.requests import PrivateAddressError
from focused.middlewares import private_addresses
from tests.web import Answer, link, page, redirect

SEED = "http://a.test/"


def hub(web, *paths):
    web[SEED] = page("birds", "hub", *(link(path, "birds", "birds") for path in paths))


def paths(urls):
    return sorted(url.removeprefix("http://a.test") for url in urls if url != SEED)


def test_spellings_of_one_url_are_fetched_once(web, crawl):
    hub(
        web, "/owl", "/owl#top", "http://A.test:80/owl", "/owl?utm_source=x", "/owl;jsessionid=1", "/x/../%6Fwl", "/old"
    )
    web["http://a.test/owl"] = page("birds", 1)
    web["http://a.test/old"] = redirect("/owl")
    crawl(seeds=SEED)
    assert paths(web.fetched) == ["/old", "/owl"]


def test_the_same_or_nearly_the_same_text_is_exported_once(web, crawl):
    hub(web, "/a1", "/a2", "/a3", "/b1", "/b2")
    web["http://a.test/a1"] = web["http://a.test/a2"] = page("birds", "a")
    web["http://a.test/a3"] = page("birds", "a", "<p>Printed on Monday.")
    canonical = "<link rel=canonical href=/b>"
    web["http://a.test/b"] = web["http://a.test/b1"] = page("birds", "b", head=canonical)
    web["http://a.test/b2"] = page("birds", "b", "<p>Read 1,204 times.", head=canonical)
    run = crawl(seeds=SEED, keep="all", prune="false")
    assert [path[:2] for path in paths(run.urls)] == ["/a", "/b"]
    assert run.counters["pages"] == 5  # /b1 and /b2 count as redirected


@pytest.mark.parametrize("canonical", ["/", "/index.html", "file:///home/me/site/index.html"])
def test_a_wrong_canonical_loses_no_page(web, crawl, canonical):
    hub(web, "/1", "/2", "/3")
    for n in (1, 2, 3):
        web[f"http://a.test/{n}"] = page("birds", n, title="Bird club", head=f"<link rel=canonical href={canonical}>")
    assert paths(crawl(seeds=SEED).urls) == ["/1", "/2", "/3"]


@pytest.mark.parametrize("strategy", ["adaptive", "bfs"])
def test_traps_do_not_eat_the_budget(web, crawl, strategy):
    def calendar(visit):
        month = int(visit.query["m"])
        steps = "".join(f"<a href='?m={month + step}'>Next</a>" for step in (-1, 1))
        return (
            f"<title>Birds in month {month}</title><p>Bird club walks for month {month}: no birds were counted. {steps}"
        )

    good = web.add_site("b.test", 20)
    hub(web, "/events?m=500", "/birds/deep/", "/loop/0", "/circle", good[0], *(f"/birds/gone{n}" for n in range(30)))
    web["http://a.test/events*"] = calendar
    web["http://a.test/birds/deep/*"] = lambda visit: page("birds", visit.url, link("deep/", "birds", "birds"))
    web["http://a.test/loop/*"] = lambda visit: redirect(f"/loop/{int(visit.url.rpartition('/')[2]) + 1}")
    web["http://a.test/circle"] = redirect("/circle")
    web["http://a.test/birds/gone*"] = "<title>Birds</title><h1>Page not found</h1>"
    run = crawl(seeds=SEED, strategy=strategy, max_pages=200)
    assert set(good) <= set(run.urls)
    assert run.counters["pages"] < 40
    assert len(web.fetched) < 90


def test_a_server_that_insists_on_a_session_parameter_is_humoured(web, crawl):
    web[SEED] = redirect("http://a.test?PHPSESSID=abc")
    web[f"{SEED}?PHPSESSID=abc"] = page("birds", 0)
    assert crawl(seeds=SEED).urls == [SEED]


def test_past_a_limit_the_page_is_skipped_and_counted(web, crawl):
    def trickle():
        while True:
            time.sleep(0.2)
            yield b"x"

    web["http://a.test/huge"] = Answer(itertools.repeat(b"x" * 2**16))
    web["http://a.test/bomb"] = Answer(gzip.compress(b" " * 20 * 2**20, 1), headers={"Content-Encoding": "gzip"})
    web["http://a.test/slow"] = Answer(trickle())
    web["http://a.test/film"] = Answer(itertools.repeat(b"x" * 2**16), headers={"Content-Type": "video/mp4"})
    web["http://a.test/owl"] = page("birds", 1)
    hub(web, "/huge", "/bomb", "/slow", "/film", "/photo.JPG", "/owl", "/" + "long" * 600)
    run = crawl(seeds=SEED, prune="false", DOWNLOAD_TIMEOUT=3)
    assert paths(run.urls) == ["/owl"]
    assert paths(web.fetched) == ["/bomb", "/film", "/huge", "/owl", "/slow"]
    assert [run.counters[f"failed/{cause}"] for cause in ("too large", "timed out", "not a page")] == [2, 1, 1]


def test_meta_refresh_frames_and_international_hosts(web, crawl):
    web[SEED] = "<meta http-equiv=refresh content='0;url=http://vögel.test/frames'>"
    web["http://xn--vgel-5qa.test/frames"] = "<frameset><frame src=birds></frameset>"
    web["http://xn--vgel-5qa.test/birds"] = page("birds", 0)
    run = crawl(seeds=SEED, allowed_domains="a.test,vögel.test")
    assert (run.urls, run.counters["pages"]) == (["http://xn--vgel-5qa.test/birds"], 2)


def test_a_script_shell_is_told_to_render(web, crawl):
    web[SEED] = "<div id=root></div><script src=app.js></script>"
    said = crawl(seeds=SEED).said
    assert "no links" in said
    assert "render=true" in said


@pytest.mark.parametrize(
    "name",
    [
        "127.0.0.2",
        "10.0.0.1",
        "169.254.0.1",
        "100.64.0.1",
        "0.0.0.0",
        "::1",
        "::ffff:7f00:1",
        "fe80::1",
        "a.localhost.",
    ],
)
def test_private_addresses_are_known_as_such(name):
    assert is_private(name)


@pytest.mark.parametrize("name", ["8.8.8.8", "2606:4700::1", "example.org", "notlocalhost"])
def test_public_ones_are_not(name):
    assert not is_private(name)


def fake_resolver():
    """Resolve every name to the second loopback address."""
    socket.gethostbyname = lambda name: name if name[0].isdigit() else "127.0.0.2"


@pytest.mark.parametrize("allowed", [False, True])
def test_no_link_redirect_or_name_leads_to_a_private_address_unless_allowed(servers, crawl, allowed):
    site, inner, other_port = servers(), servers("127.0.0.2"), servers()
    port = inner.url.rpartition(":")[2]
    site[f"{site.url}/hop"] = redirect(f"{inner.url}/by-redirect")
    targets = [
        f"{inner.url}/by-link",
        "/hop",
        f"http://inner.test:{port}/by-name",
        f"http://2130706434:{port}/by-number",
    ]
    site[f"{site.url}/"] = page("birds", 0, *(link(url, "birds", "birds") for url in [*targets, f"{other_port.url}/x"]))
    crawl(seeds=site.url, prune="false", FOCUSED_ALLOW_PRIVATE=allowed, env={"no_proxy": "*"}, prepare=fake_resolver)
    assert (len(inner.fetched), len(other_port.fetched)) == ((4, 1) if allowed else (0, 0))
    assert bool(inner.visits) == allowed


def resolver_of_inner_names():
    def resolve(name):
        with open("lookups", "a") as file:
            print(name, file=file)
        if name[0].isdigit() or name.startswith("inner"):
            return name if name[0].isdigit() else "127.0.0.2"
        raise socket.gaierror

    socket.gethostbyname = resolve


def test_behind_a_proxy_a_name_is_looked_up_once_and_refused_if_it_is_private(web, crawl, tmp_path):
    literals = ("http://127.0.0.2:1/birds", "http://localhost:1/birds", "http://[::1]:1/birds")
    inner = ("http://inner.test/birds", "https://inner2.test/birds", "http://inner/birds", "http://inner.corp/birds")
    hub(web, *literals, *inner, "http://b.test/birds")
    run = crawl(seeds=SEED, prepare=resolver_of_inner_names)
    assert web.fetched == [SEED, "http://b.test/birds"]
    assert not [visit for visit in web.visits if "inner" in visit.url]
    assert run.counters["skipped/private address"] == 4
    names = [name for name in (tmp_path / "lookups").read_text().split() if name.endswith(".test")]
    assert sorted(names) == ["a.test", "b.test", "inner.test", "inner2.test"]


def through_guard(scope, *urls):
    async def ask():
        middleware = private_addresses.PrivateAddressMiddleware(scope, Cancellation(SignalManager()))
        for url in urls:
            await middleware.process_request(Request(url, meta={"proxy": "http://127.0.0.1:1"}))

    asyncio.run(ask())


@pytest.mark.parametrize(
    ("host", "is_refused"),
    [("a.test", False), ("198.18.0.7", True), ("198.18.7", True), ("[::ffff:198.18.0.7]", True), ("nas.lan", True)],
)
def test_only_a_public_name_may_resolve_to_a_vpns_fake_ip(monkeypatch, host, is_refused):
    monkeypatch.setattr(socket, "gethostbyname", lambda name: "198.18.0.7")
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_: [(socket.AF_INET, 0, 0, "", ("198.18.0.7", 0))])
    url = f"http://{host}/"
    assert bool(first_private([url])) == is_refused
    with pytest.raises(PrivateAddressError) if is_refused else nullcontext():
        through_guard(Scope(), url)


def test_without_a_proxy_a_name_may_resolve_to_a_fake_ip_too(monkeypatch):
    monkeypatch.setattr(twisted.internet, "reactor", SimpleNamespace(resolve=lambda name: "198.19.255.1"), False)
    monkeypatch.setattr(private_addresses, "maybe_deferred_to_future", partial(asyncio.sleep, 0))
    assert [asyncio.run(private_addresses.resolves_to_private(name)) for name in ("a.test", "nas")] == [False, True]


def test_a_seed_that_redirects_to_a_private_address_names_the_way_out(web, servers, start):
    web[SEED] = redirect(servers("127.0.0.2").url)
    assert "FOCUSED_ALLOW_PRIVATE=true" in start(seeds=SEED).error


def resolver_of_ipv6_only():
    def fail(name):
        raise socket.gaierror

    socket.gethostbyname = fail
    socket.getaddrinfo = lambda *_: [(socket.AF_INET6, 0, 0, "", ("::1", 0, 0, 0))]


def test_a_host_with_only_ipv6_gets_that_as_its_cause(start):
    assert "no IPv4 address" in start(seeds=SEED, env={"no_proxy": "*"}, prepare=resolver_of_ipv6_only).error


def test_a_resolver_that_hangs_does_not_hold_every_new_host(monkeypatch):
    asked, over = [], threading.Event()
    monkeypatch.setattr(private_addresses, "LOOKUP_SECONDS", 0.05)
    monkeypatch.setattr(private_addresses, "HOSTS_FILE_SECONDS", 0)
    monkeypatch.setattr(private_addresses, "_has_private_address", lambda name: asked.append(name) or over.wait())
    through_guard(Scope(), *(f"http://h{number}.test/" for number in range(500)))
    over.set()
    assert private_addresses.MOST_SLOW_LOOKUPS <= len(asked) <= private_addresses.MOST_OPEN_LOOKUPS


@pytest.mark.parametrize("allow_private", [False, True])
def test_a_host_is_not_public_if_its_address_or_its_name_is_local(monkeypatch, allow_private):
    monkeypatch.setattr(socket, "gethostbyname", lambda name: "127.0.0.2" if name == "inner.test" else "93.184.215.14")
    monkeypatch.setattr(socket, "getaddrinfo", lambda name, *_: [(0, 0, 0, "", ("::1", 0))] * (name == "six.test"))
    names = "inner.test:81 six.test 127.0.0.1 [::1] localhost wiki wiki.local a.b.corp nas.home.arpa wiki.internal."
    private, public = [f"http://{name}/" for name in names.split()], [SEED, "http://local.test/"]
    scope = Scope(allow_private=allow_private)
    scope.trust([] if allow_private else private + public)
    through_guard(scope, *private, *public)
    assert list(filter(scope.is_public, private + public)) == public


def test_allow_and_deny_hold_for_links_redirects_and_hits_but_not_seeds(web, crawl, command):
    site = "http://a.test"
    seed, moved_seed = f"{site}/old/start", f"{site}/moved"
    paths = ("/birds/owl", "/birds/old/dodo", "/shop", "/birds/to-shop")
    web[f"{site}/*"] = lambda visit: page("birds", visit.url)
    web[seed] = page("birds", "start", *(link(path, "birds", "birds") for path in paths))
    web[moved_seed], web[f"{site}/birds/to-shop"] = redirect("/home"), redirect("/shop/2")
    hits = [{"url": f"{site}{path}", "title": "birds"} for path in ("/birds/hit", "/hit", "/birds/old/hit")]
    web["http://search.test/*"] = json.dumps({"results": hits})
    given = {"search": "searxng", "FOCUSED_SEARCH_URL": "http://search.test/search", "prune": "false"}
    run = crawl(seeds=[seed, moved_seed], allow="/bir{1,2}ds/", deny="/old/", **given)
    assert set(run.urls) == {seed, f"{site}/home", f"{site}/birds/owl", f"{site}/birds/hit"}
    assert not [url for url in web.fetched if "/shop" in url or "/birds/old" in url]
    assert "matches deny=/old/" in command("explain", run.folder, f"{site}/birds/old/dodo").wait().printed
    assert "does not match allow=/bir{1,2}ds/" in command("explain", run.folder, f"{site}/shop").wait().printed
