import gzip
import json

from tests.web import Answer, in_turn, page

RULES = [
    {"location": "/reserved/free*.html$", "tdm-reservation": 0},
    {"location": "/reserved/", "tdm-reservation": 1},
]
ROBOTS = """User-agent: other
Content-Signal: search=no

User-agent: *
Content-Signal: search=yes, ai-train=no
Content-Signal: /open/ ai-train=yes
Allow: /
"""
USAGE_ROBOTS = """User-agent: *
Content-Signal: /signal search=no

User-agent: focused
Content-Usage: train-ai=n
Content-Usage: /open/ train-ai=y
"""


def test_opt_outs_are_flagged_and_counted_and_can_be_dropped_and_taken_back(web, crawl):
    web["http://a.test/.well-known/tdmrep.json"] = json.dumps(RULES)
    web["http://b.test/robots.txt"] = ROBOTS
    web["http://c.test/.well-known/tdmrep.json"] = Answer(head=b"no HTTP\r\n\r\n")
    cases = {
        "a.test/plain": ("", {}, []),
        "a.test/noai": ("<meta name=robots content='noai, noimageai'>", {}, ["noai"]),
        "a.test/noarchive": ("", {"X-Robots-Tag": "noarchive"}, ["noarchive"]),
        "a.test/header": ("", {"TDM-Reservation": "1"}, ["tdmrep"]),
        "a.test/meta": ("<meta name=tdm-reservation content=1>", {"TDM-Reservation": "0"}, ["tdmrep"]),
        "a.test/reserved/x": ("", {}, ["tdmrep"]),
        "a.test/reserved/free1.html": ("", {}, []),
        "a.test/reserved/waived": ("", {"TDM-Reservation": "0"}, []),
        "b.test/x": ("", {}, ["content-signal:ai-train=no"]),
        "b.test/open/x": ("", {}, []),
        "c.test/x": ("", {}, []),
    }
    expected = {f"http://{url}": opt_outs for url, (*_, opt_outs) in cases.items()}
    for url, (head, headers, _) in cases.items():
        web[f"http://{url}"] = Answer(page("birds", url, head=head), headers=headers)
    given = {"seeds": list(expected), "max_pages": len(cases)}

    run = crawl(**given, opted_out="drop")
    assert sorted(run.urls) == sorted(url for url, opt_outs in expected.items() if not opt_outs)
    assert "6 opted out" in run.said
    assert sum("tdmrep.json" in visit.url for visit in web.visits) == 3

    run = crawl(**given, opted_out="keep")
    assert {item["url"]: item["opt_outs"] for item in run.items} == expected
    assert "6 of the kept pages opt out" in run.said
    archive = gzip.decompress((run.folder / "pages.warc.gz").read_bytes())
    assert (b"/noai" in archive, b"/noarchive" in archive) == (True, False)
    assert len(web.fetched) == len(cases)


def test_content_usage_is_read_from_headers_and_robots_txt(web, crawl):
    web["http://b.test/robots.txt"] = USAGE_ROBOTS
    no_training = ["content-usage:train-ai=n"]
    cases = {
        "a.test/no": ({"Content-Usage": "train-ai=n"}, no_training),
        "a.test/yes": ({"Content-Usage": "train-ai=y, search=none"}, []),
        "a.test/twice": ({"Content-Usage": "search=y,train-ai=n;a=1", "content-usage": "ai-use=y"}, no_training),
        "a.test/tdm": ({"TDM-Reservation": "1, 1"}, ["tdmrep"]),
        "b.test/x": ({}, no_training),
        "b.test/waived": ({"Content-Usage": "train-ai=y"}, no_training),
        "b.test/open/x": ({}, []),
        "b.test/signal": ({}, ["content-signal:search=no", *no_training]),
    }
    web.update({f"http://{url}": Answer(page("birds", url), headers=headers) for url, (headers, _) in cases.items()})
    expected = {f"http://{url}": opt_outs for url, (_, opt_outs) in cases.items()}
    assert {item["url"]: item["opt_outs"] for item in crawl(seeds=list(expected)).items} == expected


def test_a_tdmrep_file_that_fails_is_asked_for_again_and_is_unknown_until_it_answers(web, crawl):
    busy, everything = Answer(status=503), json.dumps([{"location": "/", "tdm-reservation": 1}])
    files = {
        "once": (in_turn(busy, everything), [["tdmrep"]] * 3),
        "hung-up": (in_turn(Answer(head=b""), Answer(head=b""), everything), [["tdmrep"]] * 3),
        "half": (in_turn(Answer(head=b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n["), everything), [["tdmrep"]] * 3),
        "late": (in_turn(busy, busy, Answer(status=429), Answer(status=404)), [["tdmrep:unknown"], [], []]),
        "never": (busy, [["tdmrep:unknown"]] * 3),
        "long": (json.dumps(RULES * 20_000), [["tdmrep:unknown"]] * 3),
        "deep": ("[" * 100_000, [[]] * 3),
    }
    expected = {"http://never.test/waived": []}
    for host, (answer, opt_outs) in files.items():
        web[f"http://{host}.test/.well-known/tdmrep.json"] = answer
        web[f"http://{host}.test/*"] = lambda visit: page("birds", visit.url) if visit.url[-1].isdigit() else ""
        expected |= {f"http://{host}.test/{n}": names for n, names in enumerate(opt_outs)}
    web["http://never.test/waived"] = Answer(page("birds", 0), headers={"TDM-Reservation": "0"})
    run = crawl(seeds=list(expected), opted_out="drop")
    assert sorted(run.urls) == sorted(url for url, opt_outs in expected.items() if not opt_outs)
    assert {item["url"]: item["opt_outs"] for item in crawl(opted_out="keep").items} == expected


def test_a_refresh_settles_what_was_unknown_and_keeps_what_was_known(web, crawl):
    files = [f"http://{host}.test/.well-known/tdmrep.json" for host in "ab"]
    for host in "ab":
        web[f"http://{host}.test/reserved/"] = page("birds", host)
    seeds = list(web)
    web.update(zip(files, (Answer(status=503), json.dumps(RULES)), strict=True))
    assert sorted(item["opt_outs"] for item in crawl(seeds=seeds).items) == [["tdmrep"], ["tdmrep:unknown"]]
    web.update(zip(files, (json.dumps(RULES), Answer(status=503)), strict=True))
    assert [item["opt_outs"] for item in crawl(refresh="true").items] == [["tdmrep"]] * 2
