"""Sitemaps, feeds, PDFs and script-only pages."""

import gzip
import itertools
import os
import random
import sys
from io import BytesIO

import pytest
from pypdf import PdfWriter
from pypdf.annotations import Link
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

from tests.programs import needs_browser
from tests.web import Answer, link, page, prose, redirect

SEED = "http://a.test/"
XML = {"Content-Type": "application/xml"}
JS = {"Content-Type": "text/javascript"}


def test_links_from_sitemaps_and_feeds_are_scored_like_any_and_cost_no_budget(web, crawl):
    feeds = "".join(f"<link rel=alternate type='application/{kind}+xml' href=/{kind}>" for kind in ("rss", "atom"))
    web[SEED] = page("birds", 0, head=feeds)
    web["http://a.test/robots.txt"] = "Sitemap: http://a.test/index.xml"
    web["http://a.test/index.xml"] = Answer(
        "<sitemapindex><sitemap><loc>/map.xml.gz</loc></sitemap></sitemapindex>", headers=XML
    )
    urls = "".join(f"<url><loc> http://a.test/{path} </loc></url>" for path in ("tax/1", "birds/1"))
    sitemap = f"<?xml version='1.0'?><urlset xmlns='http://www.sitemaps.org/schemas/sitemap/0.9'>{urls}</urlset>"
    web["http://a.test/map.xml.gz"] = Answer(
        gzip.compress(sitemap.encode()), headers={"Content-Type": "application/gzip"}
    )
    items = "".join(
        f"<item><title>{t}</title><link>/p/{n}</link></item>" for n, t in ((1, "Payroll"), (2, "Garden birds"))
    )
    entity = "<!DOCTYPE rss [<!ENTITY x SYSTEM 'http://a.test/entity'>]>"
    web["http://a.test/rss"] = Answer(f"{entity}<rss><channel>&x;{items}</channel></rss>", headers=XML)
    entry = "<entry><title>Sea birds</title><link rel='edit' href='/edit'/><link href='/p/3'/></entry>"
    web["http://a.test/atom"] = Answer(f"<feed xmlns='http://www.w3.org/2005/Atom'>{entry}</feed>", headers=XML)
    for path in ("birds/1", "p/2", "p/3"):
        web[SEED + path] = page("birds", path)
    run = crawl(seeds=SEED, strategy="paper")
    assert sorted(run.urls) == [SEED, f"{SEED}birds/1", f"{SEED}p/2", f"{SEED}p/3"]
    assert (run.counters["pages"], len(web.fetched)) == (4, 8)
    assert "Garden birds" in [item["anchor_text"] for item in run.items]


def test_a_sitemap_of_50_megabytes_is_read_whole_however_it_is_sent(web, crawl):
    filler = f"<url><loc>{SEED}</loc><lastmod>{' ' * 5_000}</lastmod></url>" * 9_900
    forms = {
        "file.xml.gz": lambda body: Answer(gzip.compress(body, 1), headers={"Content-Type": "application/gzip"}),
        "encoded.xml": lambda body: Answer(gzip.compress(body, 1), headers=XML | {"Content-Encoding": "gzip"}),
        "plain.xml": lambda body: Answer(body, headers=XML),
    }
    for name, form in forms.items():
        web[SEED + name] = form(f"<urlset>{filler}<url><loc>/birds/{name[:4]}</loc></url></urlset>".encode())
    web[f"{SEED}over.xml.gz"] = forms["file.xml.gz"](f"<urlset>{filler * 2}</urlset>".encode())
    web[f"{SEED}robots.txt"] = "".join(f"Sitemap: {url}\n" for url in web)
    web[SEED], web[f"{SEED}birds/*"] = page("birds", 0), lambda visit: page("birds", visit.url)
    run = crawl(seeds=SEED, prune="false")
    assert sorted(run.urls) == sorted([SEED, *(f"{SEED}birds/{name[:4]}" for name in forms)])
    assert run.counters["cut/sitemap size"] == 1


def pdf(text, target):
    def names(**entries):
        return DictionaryObject(
            {NameObject(f"/{k}"): NameObject(v) if isinstance(v, str) else v for k, v in entries.items()}
        )

    writer, content = PdfWriter(), DecodedStreamObject()
    sheet = writer.add_blank_page(600, 800)
    sheet.update(names(Resources=names(Font=names(F=names(Type="/Font", Subtype="/Type1", BaseFont="/Helvetica")))))
    content.set_data(f"BT /F 9 Tf 20 700 Td ({text}) Tj ET".encode())
    sheet.replace_contents(content)
    writer.add_annotation(0, Link(rect=(0, 0, 9, 9), url=target))
    writer.add_metadata({"/Title": "A paper"})
    writer.write(file := BytesIO())
    return Answer(file.getvalue(), headers={"Content-Type": "application/pdf"})


def without_extras():
    sys.modules.update(dict.fromkeys(["pypdf", "scrapy_playwright", "redis", "rdflib"]))


def test_pdfs_are_read_judged_and_followed(web, crawl, tmp_path):
    web[SEED] = page("birds", 0, *(link(f"/{name}.pdf", "birds", "birds") for name in ("owls", "tax", "broken")))
    web["http://a.test/owls.pdf"] = pdf(prose("birds", 1), "http://a.test/birds")
    web["http://a.test/tax.pdf"] = pdf(prose("tax", 1), "file:///etc/passwd")
    web["http://a.test/broken.pdf"] = Answer(b"%PDF-1.4 nonsense", headers={"Content-Type": "application/pdf"})
    web["http://a.test/birds"] = page("birds", 2)
    run = crawl(seeds=SEED)
    assert run.urls == [SEED, "http://a.test/owls.pdf", "http://a.test/birds"]
    assert (run.items[1]["title"], run.items[1]["text"]) == ("A paper", prose("birds", 1))
    web.visits.clear()
    assert "pip install pypdf" in crawl(seeds=SEED, JOBDIR=tmp_path / "bare", prepare=without_extras).said
    assert web.fetched == [SEED]


def test_sitemaps_feeds_and_pdfs_are_known_by_their_first_bytes_and_other_files_are_stopped(web, crawl):
    noise = random.Random(0).randbytes(2**16)
    padding = f"<!-- {noise.hex()} -->"

    def sitemap(name):
        return f"<urlset>{padding}<url><loc>/birds/{name}</loc></url></urlset>".encode()

    files = {
        "download?id=1": (sitemap(1), "binary/octet-stream"),
        "download?id=2": (gzip.compress(sitemap(2)), "application/octet-stream"),
        "download?id=3": (f"{SEED}birds/3\n", "application/force-download"),
        "news": ("<rss><channel><item><link>/birds/4</link></item></channel></rss>", "application/x-rss+xml"),
        "sitemap-5.gz": (gzip.compress(sitemap(5)), "application/x-gunzip"),
        "paper?id=1": (pdf(prose("birds", "a"), SEED).body, "binary/octet-stream"),
        "paper?id=2": (pdf(prose("birds", "b") + " " * 50_000, SEED).body, "application/x-download"),
        "film": (itertools.repeat(noise), "application/octet-stream"),
        "backup": (itertools.repeat(gzip.compress(noise)), "application/gzip"),
    }
    web.update({SEED + name: Answer(body, headers={"Content-Type": media}) for name, (body, media) in files.items()})
    encoded = {"Content-Type": "binary/octet-stream", "Content-Encoding": "gzip"}
    web[f"{SEED}download?id=6"] = Answer(gzip.compress(sitemap(6)), headers=encoded)
    web[f"{SEED}encoded-film"] = Answer(gzip.compress(noise * 16), headers=encoded)
    seeds = list(web)
    web[f"{SEED}birds/*"] = lambda visit: page("birds", visit.url)
    run = crawl(seeds=seeds, prune="false")
    assert sorted(run.urls) == [*(f"{SEED}birds/{n}" for n in range(1, 7)), f"{SEED}paper?id=1", f"{SEED}paper?id=2"]
    assert run.counters["failed/not a page"] == 3
    assert len(web.fetched) == len(set(web.fetched))


def test_a_missing_extra_is_named_with_its_install_command(start):
    assert "render extra: pip install scrapy-playwright" in start(render="true", prepare=without_extras).error
    assert "pip install redis" in start(FOCUSED_REDIS_URL="redis://127.0.0.1", prepare=without_extras).error
    assert "pip install rdflib" in start(strategy="ontology", ontology="x.ttl", prepare=without_extras).error


@needs_browser
def test_a_script_only_page_is_rendered_politely_and_under_the_guard(servers, crawl):
    site, inner = servers(), servers("127.0.0.2")
    socket = inner.url.replace("http", "ws")
    site[f"{site.url}/robots.txt"] = "User-agent: *\nDisallow: /secret"
    site[f"{site.url}/"] = f"<div id=root></div><script src=/app.js></script><iframe src={inner.url}/frame></iframe>"
    site[f"{site.url}/hop"] = redirect(f"{inner.url}/by-redirect")
    site[f"{site.url}/app.js"] = Answer(
        f"for (const url of ['{inner.url}/direct', '/hop', '/secret']) fetch(url).catch(() => 0);"
        f"new WebSocket('{socket}');"
        "fetch('/data').then(reply => reply.text()).then(text => root.innerHTML = text);",
        headers=JS,
    )
    site[f"{site.url}/data"] = f"<p>{prose('birds', 0)}</p>{link('/birds', 'birds', 'birds')}"
    site[f"{site.url}/birds"] = page("birds", 1)
    env = {"no_proxy": "127.0.0.1,127.0.0.2"}
    run = crawl(seeds=site.url, render="true", env=env, DOWNLOAD_DELAY=0.2, FOCUSED_RENDER_SANDBOX=False)
    assert run.urls == [f"{site.url}/", f"{site.url}/birds"]
    assert prose("birds", 0) in run.items[0]["text"]
    assert sorted(url.removeprefix(site.url) for url in site.fetched) == ["/", "/app.js", "/birds", "/data", "/hop"]
    assert min(site.gaps(site.url.removeprefix("http://"))) >= 0.2
    assert not inner.visits


def browser_in(folder, script):
    """Return the environment in which `script` stands for Chromium."""
    (folder / "chromium").write_text(f"#!/bin/sh\n{script}\n")
    (folder / "chromium").chmod(0o755)
    return {"PATH": f"{folder}{os.pathsep}{os.environ['PATH']}"}


@pytest.mark.parametrize("complaint", ["No usable sandbox!", "Running as root without --no-sandbox is not supported."])
def test_the_browser_gets_its_sandbox_and_no_secret_or_is_not_run(web, start, tmp_path, complaint):
    web[SEED] = "<div id=root></div><script src=/app.js></script>"
    env = browser_in(tmp_path, f'(env; echo "$@") > {tmp_path}/given; echo "{complaint}" >&2; exit 1')
    run = start(seeds=SEED, render="true", env=env | {"FOCUSED_SEARCH_KEY": "hunter2", "ANY_TOKEN": "hunter2"})
    assert "FOCUSED_RENDER_SANDBOX=false" in run.wait(1).said
    given = (tmp_path / "given").read_text()
    assert [part for part in ("--headless", "--no-sandbox", "hunter2", web.url) if part in given] == ["--headless"]


@needs_browser
def test_pictures_and_repeated_headers_cost_a_rendered_page_nothing_and_too_many_scripts_count_as_a_cut(web, crawl):
    pictures = "".join(f"<img src=/{n}.png>" for n in range(40))
    web[SEED] = f"<div id=root></div>{pictures}<script>onload = () => import('/app.js')</script>"
    repeated = {"Vary": "Origin", "vary": "Accept-Encoding", "content-type": "text/javascript"}
    web[f"{SEED}app.js"] = Answer(f"root.innerHTML = '<p>{prose('birds', 0)}'", headers=JS | repeated)
    web[f"{SEED}many"] = "".join(f"<script src=/{n}.js></script>" for n in range(40))
    run = crawl(seeds=[SEED, f"{SEED}many"], render="true", FOCUSED_RENDER_SANDBOX=False)
    assert [item["text"] for item in run.items] == [prose("birds", 0)]
    assert run.counters["cut/render requests"] == 1
