"""The clients, against stand-ins built from each service's documentation."""

import json

import pytest

from focused.base.errors import FocusedError
from focused.sources.merged import choose_service
from tests.programs import certified
from tests.web import Answer, in_turn, link, page, prose, redirect

API = "http://search.test/api"
KEY = "secret-key-123"


def service(name, url=API, language="en"):
    return choose_service(name, url=url, key=KEY, language=language, user_agent="focused/test", verify=False)


def wiki(*titles, **more):
    return json.dumps(
        {"query": {"search": [{"title": t, "snippet": "a <span>bird</span> &amp; more"} for t in titles]}, **more}
    )


def test_wikipedia_builds_article_urls_and_pages_on(web):
    web[f"{API}*"] = in_turn(wiki("C++ & C#?", "Rook (bird)", **{"continue": {"sroffset": 50}}), wiki("Owl"))
    first, second = (service("wikipedia").search("birds", number) for number in (0, 1))
    assert [hit.url for hit in first.hits] == [
        "http://search.test/wiki/C%2B%2B_%26_C%23%3F",
        "http://search.test/wiki/Rook_(bird)",
    ]
    assert (first.hits[0].snippet, first.has_more, second.has_more) == ("a bird & more", True, False)
    assert [visit.query["sroffset"] for visit in web.visits] == ["0", "50"]


def test_the_language_picks_the_edition():
    assert service("wikipedia", url="", language="de").url == "https://de.wikipedia.org/w/api.php"


@pytest.mark.parametrize(
    "busy",
    [
        Answer("<html>slow down", 429, {"Retry-After": "1"}),
        json.dumps({"error": {"code": "cirrussearch-too-busy-error", "info": "later"}}),
    ],
)
def test_a_busy_service_is_waited_for(web, busy):
    web[f"{API}*"] = in_turn(busy, wiki("Owl"))
    assert len(service("wikipedia").search("birds", 0).hits) == 1
    assert web.gaps("search.test")[0] >= 1


@pytest.mark.parametrize(
    ("name", "answer", "told"),
    [
        (
            "wikipedia",
            json.dumps({"error": {"code": "nosrsearch", "info": "No \x1b[31mquery."}}),
            "error: No  \\[31mquery",
        ),
        ("wikipedia", Answer("", 429, {"Retry-After": "600"}), "Try again in 600 s"),
        ("wikipedia", "<html>a captive portal", "other than JSON"),
        ("wikipedia", '{"results": []}', "unknown shape"),
        pytest.param("wikipedia", "[" * 100_000, "other than JSON", id="deep"),
        ("searxng", '{"results": [{"url": "http://a.test/", "title": [[]]}]}', "unknown shape"),
        ("searxng", '{"results": [], "unresponsive_engines": [[]]}', "unknown shape"),
        ("searxng", Answer("", 403), "search.formats"),
        ("searxng", Answer("", 429, {"Retry-After": "3600"}), "server.limiter"),
        ("brave", Answer(json.dumps({"error": {"code": "QUOTA_LIMITED"}}), 429), "quota is spent"),
        ("brave", Answer("", 402), "quota is spent"),
        ("brave", Answer(json.dumps({"error": {"code": "SUBSCRIPTION_TOKEN_INVALID"}}), 422), "rejected the key"),
        ("brave", Answer(json.dumps({"error": {"code": "VALIDATION", "detail": f"bad {KEY}"}}), 422), r"bad \*\*\*"),
        ("brave", redirect("http://elsewhere.test/"), "HTTP 302"),
    ],
)
def test_errors_name_their_cause(web, name, answer, told):
    web[f"{API}*"] = answer
    with pytest.raises(FocusedError, match=told):
        service(name).search("birds", 0)
    assert len(web.visits) == 1


def test_the_key_goes_only_to_a_verified_server(web, servers, tmp_path, monkeypatch):
    tls, pem = certified(tmp_path)
    server = servers(tls=tls)
    server[f"{server.url}/*"] = json.dumps({"web": {"results": [{"url": "http://a.test/", "title": "Owls"}]}})
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with pytest.raises(FocusedError, match="cannot be verified"):
        service("brave", f"{server.url}/search").search("birds", 0)
    assert not server.visits
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(pem))
    assert service("brave", f"{server.url}/search").search("birds", 2).hits[0].title == "Owls"
    assert (server.visits[0].headers["x-subscription-token"], server.visits[0].query["offset"]) == (KEY, "2")


@pytest.mark.parametrize("way_out", ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", None])
def test_a_search_without_a_key_verifies_its_server_too(way_out, web, servers, start, tmp_path):
    tls, pem = certified(tmp_path)
    server = servers(tls=tls)
    server[f"{server.url}/*"] = json.dumps({"results": [{"url": "http://a.test/", "title": "Birds"}]})
    web["http://a.test/"] = page("birds", 0)
    given, env = {"search": "searxng", "FOCUSED_SEARCH_URL": server.url, "max_pages": 1}, {"no_proxy": "127.0.0.1"}
    assert "DOWNLOAD_VERIFY_CERTIFICATES=false" in start(**given, env=env).error
    assert not server.visits
    given |= {"env": env | {way_out: str(pem)}} if way_out else {"env": env, "DOWNLOAD_VERIFY_CERTIFICATES": False}
    assert start(**given).wait().urls == ["http://a.test/"]


def test_a_crawl_from_a_wiki_leaves_it_by_a_nofollow_link(web, crawl):
    outside = web.add_site("outside.test", 3)
    web["http://search.test/robots.txt"] = "User-agent: *\nDisallow: /api"
    web[f"{API}*"] = wiki("Bird")
    web["http://search.test/wiki/Bird"] = page(
        "birds", 0, link(outside[0], "birds", "birds").replace("<a", "<a rel=nofollow")
    )
    run = crawl(FOCUSED_SEARCH_URL=API)
    assert sorted(run.urls) == [*outside, "http://search.test/wiki/Bird"]


def test_no_hits_is_an_error_with_the_engines_that_failed(web, start):
    web[f"{API}*"] = json.dumps({"results": [], "unresponsive_engines": [["bing", "timeout"]]})
    assert "did not answer: bing" in start(search="searxng", FOCUSED_SEARCH_URL=API).error


def test_the_key_and_passwords_reach_no_file_log_or_other_host(web, crawl, tmp_path):
    urls = web.add_site("b.test", 2)
    web[f"{API}*"] = json.dumps({"web": {"results": [{"url": urls[1], "title": "Birds"}]}})
    web["http://a.test/"] = page("birds", 0, link("/away", "birds", "birds"))
    web["http://a.test/away"] = redirect(urls[0])
    given = {"search": "brave", "FOCUSED_SEARCH_URL": API, "FOCUSED_SEARCH_KEY": KEY}
    run = crawl("-L", "DEBUG", "-O", "out.csv", seeds="http://ann:hunter2@a.test/", **given)
    assert len(run.items) == 3
    assert {v.url.split("/")[2] for v in web.visits if "authorization" in v.headers} == {"a.test"}
    assert {v.url.split("/")[2] for v in web.visits if KEY in v.headers.values()} == {"search.test"}
    everything = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert b"DEBUG" in everything
    assert not [secret for secret in (KEY, "hunter2", "YW5uOmh1bnRlcjI") if secret.encode() in everything]


@pytest.mark.parametrize(("language", "sent"), [("ja", "jp"), ("de", "de"), ("sw", None)])
def test_brave_is_sent_only_a_language_that_it_lists(web, language, sent):
    web[f"{API}*"] = "{}"
    service("brave", language=language).search("birds", 0)
    assert web.visits[0].query.get("search_lang") == sent


def waits_of(client):
    """Note its waits in place of sitting them out."""
    waits = []
    client._wait = waits.append
    return waits


def test_a_retry_after_of_up_to_a_minute_is_waited_out_aloud(web):
    web[f"{API}*"] = in_turn(Answer("", 429, {"Retry-After": "39"}), wiki("Owl"))
    client, said = service("wikipedia"), []
    waits = waits_of(client)
    assert len(client.search("birds", 0, said.append).hits) == 1
    assert (waits, said) == ([39], ["Wikipedia's search asks us to wait 39 s (HTTP 429). Waiting."])


def wikimedia(user_agent):
    url = "http://en.wikipedia.org/w/api.php"
    return choose_service("wikipedia", url=url, key="", language="en", user_agent=user_agent, verify=False)


def test_wikimedia_gets_a_rest_after_a_slow_call(web):
    web["http://en.wikipedia.org/*"] = in_turn(Answer(wiki("Owl"), delay=1.1), wiki("Owl"))
    client = wikimedia("OwlBot (ann@birdlab.org)")
    waits = waits_of(client)
    for number in range(2):
        client.search("birds", number)
    assert waits == [pytest.approx(5, abs=1)]


def test_a_retry_after_from_wikimedias_search_binds_its_other_hosts_and_the_next_search(web, start):
    web["http://en.wikipedia.org/*"] = Answer(status=429, headers={"Retry-After": "3600"})
    given = {"FOCUSED_SEARCH_URL": "http://en.wikipedia.org/w/api.php"}
    for _ in range(2):
        assert "limiting requests" in start(**given).wait(1).said
    start(seeds=web.add_site("de.wikibooks.org", 1), **given).wait(1)
    assert len(web.visits) == 1


@pytest.mark.parametrize(("contact", "has_contact"), [("you@example.org", False), ("ann@birdlab.org", True)])
def test_without_a_contact_wikimedia_gets_under_ten_calls_a_minute_and_the_user_one_line(web, contact, has_contact):
    web["http://en.wikipedia.org/*"] = wiki("Owl")
    client, said = wikimedia(f"OwlBot ({contact})"), []
    waits = waits_of(client)
    for number in range(10):
        client.search("birds", number, said.append)
    assert [wait > 50 for wait in waits] == ["-a contact=" in line for line in said] == [True] * (not has_contact)


def test_each_alternative_is_searched_apart_and_one_with_no_hits_is_no_error(web, crawl):
    web[f"{API}*"] = lambda visit: wiki(*[visit.query["srsearch"]] * (visit.query["srsearch"] in ("birds", "cooking")))
    web["http://search.test/wiki/*"] = lambda visit: page(visit.url.rpartition("/")[2], 0)
    run = crawl(topic="zorps, birds or cooking", FOCUSED_SEARCH_URL=API)
    assert [visit.query["srsearch"] for visit in web.visits if API in visit.url][:3] == ["zorps", "birds", "cooking"]
    assert sorted(run.urls) == [f"http://search.test/wiki/{name}" for name in ("birds", "cooking")]


def test_a_disambiguation_page_leads_to_the_topics_sense(web, crawl):
    hits = [
        {"title": "Java (disambiguation)", "snippet": "Java may refer to: coffee, espresso, a brew of roast beans"},
        {"title": "Jakarta", "snippet": "a city on Java, an island of Indonesia"},
    ]
    web[f"{API}*"] = json.dumps({"query": {"search": hits}})
    senses = [(f"{subject.split()[1]}{n}", subject) for subject in ("java coffee", "java island") for n in range(4)]
    listed = "".join(f"<li><a href={name}>{name}</a>, {prose(subject, name, 9)}" for name, subject in senses)
    web.update({f"http://search.test/wiki/{name}": page(subject, name) for name, subject in senses})
    web["http://search.test/wiki/Java_(disambiguation)"] = f"<title>Java</title><p>Java may refer to:<ul>{listed}"
    run = crawl(topic="java island", FOCUSED_SEARCH_URL=API)
    assert {f"http://search.test/wiki/island{n}" for n in range(4)} <= set(run.urls)
    assert "1 list" in run.said
