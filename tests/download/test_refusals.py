"""A stand-in for Wikimedia that refuses a User-Agent with no contact."""

import gzip
import json

import pytest

from tests.web import Answer, page, prose

API = "http://en.wikipedia.org/w/api.php"
POLICY = "Please respect our robot policy https://w.wiki/4wJS"
REFUSAL = Answer(f"{POLICY}\x1b]0;x\x07\n", 403, {"Content-Type": "text/plain"})
SEEDS = [f"http://en.wikipedia.org/wiki/Bird_{number}" for number in range(3)]


def wikimedia(visit):
    return page("birds", visit.url) if "ann@birdlab.org" in visit.headers["user-agent"] else REFUSAL


def asked(web):
    return [visit.url for visit in web.visits if "wikipedia.org" in visit.url]


def test_a_refused_search_is_quoted_and_names_the_contact(web, command):
    web[f"{API}*"] = REFUSAL
    line = command("crawl", "birds", "-s", f"FOCUSED_SEARCH_URL={API}", "-s", "FOCUSED_EMBEDDINGS=static").error
    assert POLICY in line
    assert line.endswith("--contact YOUR_EMAIL")
    assert "\x1b" not in line
    assert len(web.visits) == 1


def test_after_a_refused_page_nothing_more_is_asked_until_a_resume_with_a_contact(web, start):
    packed = gzip.compress(f"<title>Error</title><style>p {{}}</style><p>{POLICY}</p>".encode())
    hits = [{"title": f"Bird {number}", "snippet": prose("birds", number, 30)} for number in range(3)]
    web[f"{API}*"] = json.dumps({"query": {"search": hits}})
    web["http://en.wikipedia.org/wiki/*"] = Answer(packed, 403, {"Content-Encoding": "gzip"})
    line = start(FOCUSED_SEARCH_URL=API).wait(1).said.splitlines()[-1]
    assert f'"{POLICY}"' in line
    assert line.endswith("-a contact=YOUR_EMAIL")
    assert [url for url in asked(web) if "/wiki/" in url] == asked(web)[-1:]
    web["http://en.wikipedia.org/wiki/*"] = wikimedia
    assert sorted(start(contact="ann@birdlab.org").wait().urls) == SEEDS


@pytest.mark.parametrize(("budget", "status"), [(10, 1), (2, 0)], ids=["links are left", "the budget is spent"])
def test_other_sites_go_on_and_the_refusal_is_the_last_line(web, start, budget, status):
    web["http://en.wikipedia.org/*"] = wikimedia
    run = start(seeds=[*SEEDS, *web.add_site("a.test", 2)], max_pages=budget).wait(status)
    assert len(run.urls) == 2
    assert run.said.splitlines()[-1].endswith("-a contact=YOUR_EMAIL")
    assert "proxy" not in run.said
    assert asked(web) == ["http://en.wikipedia.org/robots.txt"]


def test_one_forbidden_page_among_served_ones_is_no_refusal(web, crawl):
    web.update({url: page("birds", url) for url in SEEDS} | {SEEDS[1]: Answer("Forbidden", 403)})
    run = crawl(seeds=SEEDS)
    assert run.urls == SEEDS[::2]
    assert "refused" not in run.said
