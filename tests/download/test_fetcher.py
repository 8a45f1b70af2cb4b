import gzip
import resource
import socket
import zlib

import brotli
import pytest

import focused.settings
from focused.base.files import zstd
from tests.programs import certified
from tests.running import read_lines
from tests.web import Answer, in_turn, link, page, prose, redirect

SITE = "http://a.test"


def bird(seed):
    return page("birds", seed).encode()


def failures(run):
    return {name.removeprefix("failed/"): count for name, count in run.counters.items() if name.startswith("failed/")}


def test_a_url_is_asked_for_and_exported_as_the_page_gave_it(web, crawl):
    web[f"{SITE}/robots.txt"] = "User-agent: *\nDisallow: /index.php?search="
    hrefs = ["/view?owl&2", "/view?2&owl", "/index.php?search=owl&go=1", "/old", "/%7eann|x?z=[1]&a&utm_source=y"]
    web[f"{SITE}/?z=1&a=2"] = page("birds", 0, *(link(href, "birds") for href in hrefs[:1] + hrefs[2:]))
    web[f"{SITE}/view?owl&2"] = page("birds", 1, link(hrefs[1], "birds"), link("/child", "birds"))
    web[f"{SITE}/old"] = redirect("/new?b&a")
    for path in ("/new?b&a", "/child", "/%7eann|x?z=[1]&a&utm_source=y"):
        web[SITE + path] = bird(path)
    crawl(seeds=f"{SITE}/?z=1&a=2", prune="false", keep="all", max_pages=1)
    run = crawl(seeds=f"{SITE}/?z=1&a=2", prune="false", keep="all", max_pages=9)  # the spellings outlast a restart
    assert sorted(web.fetched) == sorted(url for url in web if "robots" not in url)
    assert {item["url"].removeprefix(SITE): item["parent_url"] for item in run.items} == {
        "/?z=1&a=2": None,
        **dict.fromkeys(("/view?owl&2", "/new?b&a", "/%7eann|x?z=[1]&a"), f"{SITE}/?z=1&a=2"),
        "/child": f"{SITE}/view?owl&2",
    }


def test_a_robots_group_is_ours_only_if_it_names_our_token(web, crawl):
    closed = "User-agent: {}\nDisallow: /owl\n\nUser-agent: {}\nAllow: /"
    groups = [("*", "Focus"), ("*", "focused-bot"), ("*", "f*"), ("FOCUSED/0.1", "*"), ("other, focused", "*")]
    groups += [("unfocused", "*"), ("*", "focused/0.1")]
    for number, agents in enumerate(groups):
        web[f"http://h{number}.test/robots.txt"] = closed.format(*agents)
        web[f"http://h{number}.test/owl"] = bird(number)
    crawl(seeds=[f"http://h{number}.test/owl" for number in range(len(groups))])
    assert sorted(web.fetched) == ["http://h5.test/owl", "http://h6.test/owl"]


def behind_cookie(name, otherwise):
    return lambda visit: bird(name) if f"{name}=1" in visit.headers.get("cookie", "") else otherwise


def setting(name, target):
    return Answer(status=302, headers={"Location": target, "Set-Cookie": f"{name}=1; Path=/"})


def test_cookies_last_for_one_redirect_chain_and_a_true_loop_is_recorded(web, crawl):
    stub = Answer("<meta http-equiv=refresh content=0>", headers={"Set-Cookie": "stub=1"})
    web[f"{SITE}/self"] = behind_cookie("self", setting("self", "/self"))
    web[f"{SITE}/stub"] = behind_cookie("stub", stub)
    web[f"{SITE}/back"] = behind_cookie("back", redirect("/gate"))
    web[f"{SITE}/gate"] = setting("back", "/back")
    web[f"{SITE}/away"] = setting("away", "http://b.test/")
    web["http://b.test/"] = page("birds", "b", link(f"{SITE}/later", "birds"))
    web[f"{SITE}/later"] = bird("later")
    web[f"{SITE}/ping"], web[f"{SITE}/pong"] = redirect("/pong"), redirect("/ping")
    web[f"{SITE}/greedy"] = lambda visit: setting(f"c{len(web.visits)}", "/greedy")
    paths = ["self", "stub", "back", "away", "ping", "greedy"]
    run = crawl(seeds=[f"{SITE}/{path}" for path in paths], prune="false", keep="all")
    assert set(run.urls) == {"http://b.test/", *(f"{SITE}/{path}" for path in ("self", "stub", "back", "later"))}
    assert failures(run) == {"redirect: loop": 2}
    assert not [visit for visit in web.visits if "cookie" in visit.headers and visit.url.endswith(("/", "later"))]
    assert b"back=1" not in (run.folder / "state.sqlite").read_bytes()


def raw(*lines, body, status=b"HTTP/1.1 200 OK"):
    return Answer(body, head=b"\r\n".join([status, b"Connection: close", *lines, b"", b""]))


def chunk(body):
    return b"%x\r\n%s\r\n" % (len(body), body)


FORGIVEN = {
    "two-types": lambda body: raw(b"Content-Type: text/html,text/html", body=body),
    "last-type": lambda body: raw(b"Content-Type: image/png", b"Content-Type: text/html", body=body),
    "no-type": lambda body: raw(b"Content-Type: */*", body=body),
    "long-header": lambda body: raw(b"Content-Security-Policy: " + b"x " * 50_000, body=body),
    "bad-names": lambda body: raw(b"Bad Name: 1", b": 2", b"no colon", b"X-\xe9 : 3", body=body),
    "bad-length": lambda body: raw(b"Content-Length: unknown", b"Transfer-Encoding: identity", body=body),
    "long-length": lambda body: raw(b"Content-Length: 99999", body=body + b"</html>"),
    "no-last-chunk": lambda body: raw(b"Transfer-Encoding: Chunked, chunked", body=chunk(body + b"</html>")),
    "loose-status": lambda body: raw(body=body, status=b"\r\nHTTP/1.1  200"),
    "not-gzip": lambda body: raw(b"Content-Encoding: gzip", body=body),
    "not-brotli": lambda body: raw(b"Content-Encoding: br", body=body),
    "zlib": lambda body: raw(b"Content-Encoding: gzip", body=zlib.compress(body)),
    "untold-gzip": lambda body: raw(b"Content-Type: text/html", body=gzip.compress(body)),
    "raw-deflate": lambda body: raw(b"Content-Encoding: deflate", body=zlib.compress(body, wbits=-15)),
    "two-members": lambda body: raw(
        b"Content-Encoding: x-gzip", body=gzip.compress(body[:99]) + gzip.compress(body[99:])
    ),
    "stray-end": lambda body: raw(b"Content-Encoding: gzip", b"Content-Length: 9999", body=gzip.compress(body) + b"\n"),
    "layers": lambda body: raw(b"Content-Encoding: gzip, br", body=brotli.compress(gzip.compress(body))),
    "charset": lambda body: raw(b"Content-Encoding: UTF-8", body=body),
}


def test_what_browsers_forgive_is_forgiven_and_the_rest_has_its_true_cause(web, crawl):
    for name, answer in FORGIVEN.items():
        web[f"{SITE}/{name}"] = answer(bird(name))
    web[f"{SITE}/moved"] = Answer("Moved", 302, {"Location": "http://b.test/", "Content-Encoding": "gzip"})
    web["http://c.test/huge"] = raw(b"X: " + b"x" * 300_000, body=b"")
    web["http://c.test/garbled"] = Answer(head=b"SSH-2.0-OpenSSH\r\n\r\n")
    web["http://c.test/damaged"] = raw(b"Content-Encoding: br", body=bytes(range(255, 0, -1)))
    seeds = list(web)
    web["http://b.test/"] = bird("moved")
    run = crawl(seeds=seeds, keep="all")
    assert {item["text"] for item in run.items} == {prose("birds", name) for name in [*FORGIVEN, "moved"]}
    causes = ("headers too large", "malformed response", "cannot be decompressed")
    assert failures(run) == dict.fromkeys(causes, 1)
    assert len(web.fetched) == len(web)  # none is tried again


COMPRESSORS = {"gzip": gzip.compress, "deflate": zlib.compress, "br": brotli.compress, "zstd": zstd.compress}


def half(body, encoding):
    if encoding not in COMPRESSORS:
        return raw(b"Content-Length: %d" % len(body), body=body[: len(body) // 2])
    packed = COMPRESSORS[encoding](body)
    return Answer(packed[: len(packed) // 2], headers={"Content-Encoding": encoding})


def test_half_a_body_is_tried_again_and_is_then_kept_as_cut(web, crawl):
    mended = {}
    for name in [*COMPRESSORS, "plain"]:
        mended[f"http://mended-{name}.test/"] = prose("birds", name)
        web[f"http://mended-{name}.test/"] = in_turn(half(bird(name), name), bird(name))
        long = "".join(f"<p>{prose('birds', f'{name} {n}')}" for n in range(400))  # zstd yields whole blocks only
        web[f"http://{name}.test/"] = half(long.encode(), name)
    web["http://nothing.test/"] = half(bird(0), "zstd")
    run = crawl(seeds=list(web), keep="all")
    texts = {item["url"]: item["text"] for item in run.items}
    assert (texts.items() >= mended.items(), len(texts)) == (True, 10)
    assert all(item["cut"] == ([] if item["url"] in mended else ["incomplete body"]) for item in run.items)
    assert gzip.decompress((run.folder / "pages.warc.gz").read_bytes()).count(b"WARC-Truncated: disconnect") == 5
    assert failures(run) == {"body cut short": 1}
    assert [web.fetched.count(url) for url in web] == [2, 3] * 5 + [3]


def test_a_refresh_keeps_a_whole_page_rather_than_half_of_it(web, crawl):
    web[f"{SITE}/"] = in_turn(bird(0), half(bird(1), "gzip"))
    crawl(seeds=SITE)
    assert [item["text"] for item in crawl(refresh="true").items] == [prose("birds", 0)]


def test_a_refresh_mends_a_cut_page_that_has_not_changed(web, crawl):
    web[f"{SITE}/"] = raw(b"Content-Length: %d" % len(bird(0)), b'ETag: "1"', body=bird(0)[:-100])
    assert crawl(seeds=SITE, DOWNLOAD_FAIL_ON_DATALOSS=False).items[0]["cut"] == ["incomplete body"]
    web[f"{SITE}/"] = lambda visit: Answer(status=304) if "if-none-match" in visit.headers else bird(0)
    assert [(item["text"], item["cut"]) for item in crawl(refresh="true").items] == [(prose("birds", 0), [])]


def few_files():
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
    socket.gethostbyname = lambda name: "127.0.0.1"


def test_idle_connections_to_many_hosts_do_not_use_up_the_files(servers, crawl, tmp_path):
    site = servers()
    site[f"{site.url}/*"] = lambda visit: bird(visit.url)
    seeds = [f"http://h{number}.test:{site.url.rpartition(':')[2]}/{number}" for number in range(400)]
    (tmp_path / "seeds.txt").write_text("\n".join(seeds))
    run = crawl(seeds="seeds.txt", max_pages=400, keep="all", env={"no_proxy": "*"}, prepare=few_files)
    assert sorted(run.urls) == sorted(seeds)


def test_a_text_sitemap_gives_links_and_is_no_page(web, crawl):
    web[f"{SITE}/robots.txt"] = f"Sitemap: {SITE}/sitemap.txt\nSitemap: /more.txt.gz"
    web[f"{SITE}/sitemap.txt"] = Answer(
        f"\ufeff{SITE}/1\r\n\r\n{SITE}/2?b&a\r\n", headers={"Content-Type": "text/plain"}
    )
    packed = gzip.compress(f"{SITE}/3".encode())
    web[f"{SITE}/more.txt.gz"] = Answer(packed, headers={"Content-Type": "application/gzip"})
    pages = [f"{SITE}/{path}" for path in ("", "1", "2?b&a", "3")]
    web.update({url: bird(url) for url in pages})
    assert sorted(crawl(seeds=pages[0], prune="false", keep="all").urls) == pages


@pytest.mark.parametrize("case", ["default", "password", "another name"])
def test_nothing_is_asked_of_a_server_that_cannot_be_verified(case, servers, start, tmp_path):
    tls, authority = certified(tmp_path)
    secure = servers("127.0.0.2" if case == "another name" else "127.0.0.1", tls=tls)
    env = {"no_proxy": "*"} | ({"SSL_CERT_FILE": str(authority)} if case == "another name" else {})
    if case == "password":
        run = start(seeds=secure.url.replace("//", "//ann:secret@"), env=env, DOWNLOAD_VERIFY_CERTIFICATES=False)
    else:
        run = start(seeds=secure.url, env=env)
    said = " ".join(run.wait(1).said.split())
    assert all(words in said for words in ("cannot be verified", "REQUESTS_CA_BUNDLE", "VERIFY_CERTIFICATES=false"))
    assert not secure.visits


@pytest.mark.parametrize("way_out", ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", None])
def test_an_unverified_page_is_fetched_on_resuming_with_trust_or_without_checks(way_out, web, servers, crawl, tmp_path):
    tls, authority = certified(tmp_path)
    secure = servers(tls=tls)
    web[f"{SITE}/"], secure[f"{secure.url}/"] = bird(0), bird(1)
    env = {"no_proxy": "127.0.0.1"}
    assert crawl(seeds=[SITE, secure.url], env=env).urls == [f"{SITE}/"]
    run = crawl(env=env | {way_out: str(authority)}) if way_out else crawl(env=env, DOWNLOAD_VERIFY_CERTIFICATES=False)
    assert run.urls == [f"{SITE}/", f"{secure.url}/"]


def test_what_a_site_repeats_is_left_out_of_text_feed_and_markdown(web, crawl, tmp_path):
    slogan, small_print = "Feathered news for the curious since 1987", "All rights reserved by the owners of this site."
    for n in range(5):
        web[f"{SITE}/{n}"] = (
            f"<title>Birds {n}</title><div>{slogan}</div><h1>Birds {n}</h1><p>{prose('birds', n)}</p><h2>Example</h2>"
            "<pre>import birds  # as on every page</pre><div class=warning>Never touch the eggs in a nest.</div>"
            f"<p>{small_print[:20]}<a href=/0>{small_print[20:]}</a></p><p>Page {n}"
        )
    run = crawl("-O", "out.jsonl", seeds=list(web), keep="all")
    files = [path.read_text() for path in (run.folder / "markdown").iterdir()]
    texts = [item["text"] for item in run.items + read_lines(tmp_path / "out.jsonl")] + files
    assert len(texts) == 15
    for text in texts:
        assert [part for part in ("Feathered", "rights", "Example", "import", "Never", "Page") if part in text] == [
            *("Example", "import", "Never", "Page")
        ]


def in_a_project_with_its_own_limits():
    vars(focused.settings).update(DOWNLOAD_VERIFY_CERTIFICATES=False, DOWNLOAD_TIMEOUT=2, DOWNLOAD_MAXSIZE=50_000)


def test_a_projects_settings_module_sets_the_limits_of_a_download(servers, crawl, tmp_path):
    site = servers(tls=certified(tmp_path)[0])
    answers = {"birds": bird(0), "long": bird(1) + b" " * 60_000, "slow": Answer(bird(2), delay=8)}
    site.update({f"{site.url}/{name}": answer for name, answer in answers.items()})
    run = crawl(seeds=list(site), env={"no_proxy": "127.0.0.1"}, prepare=in_a_project_with_its_own_limits)
    assert run.urls == [f"{site.url}/birds"]
    assert (run.counters["failed/too large"], run.counters["failed/timed out"]) == (1, 1)


def test_an_encoding_that_is_named_twice_may_be_applied_once(web, crawl):
    twice = {"Content-Encoding": "gzip", "content-encoding": "gzip"}
    web[f"{SITE}/once"] = Answer(gzip.compress(bird(1)), headers=twice)
    web[f"{SITE}/twice"] = Answer(gzip.compress(gzip.compress(bird(2))), headers=twice)
    assert sorted(crawl(seeds=list(web)).urls) == list(web)
