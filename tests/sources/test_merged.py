"""Several search services at once, and the limits on their searches."""

import json

import pytest
from scrapy.settings import Settings

from focused.base.errors import FocusedError
from focused.crawler import resume
from focused.crawler.options import Options
from focused.sources import merged
from focused.sources.brave import Brave
from focused.sources.merged import MergedSearch
from focused.sources.service import Query
from tests.web import Answer, page

SEARXNG, MWMBL, BRAVE = "http://searxng.test/search", "http://mwmbl.test/api/v2/search/", "http://brave.test/search"
KEY = "secret-key-123"


def mwmbl(*urls):
    """Return a stand-in for version 2 of Mwmbl's API, with the fields that its `format_result_v2` writes."""

    def answer(visit):
        if "q" not in visit.query:
            return Answer(json.dumps({"detail": [{"type": "missing", "loc": ["query", "q"]}]}), 422)
        text = {"title": "Birds", "title_highlights": ["Birds"], "content": "Owls nest", "content_highlights": []}
        hits = [{"url": url, **text, "engine": "mwmbl", "score": 1 / rank} for rank, url in enumerate(urls, 1)]
        usage = {"monthly_usage": None, "monthly_limit": None}
        return json.dumps({"query": visit.query["q"], "number_of_results": len(hits), "results": hits, **usage})

    return answer


def searxng(*urls):
    return json.dumps({"results": [{"url": url, "title": "Birds"} for url in urls]})


def use_stand_ins():
    """Run in the crawl's process, since the proxy serves no https."""
    for name, url in (("mwmbl", MWMBL), ("brave", BRAVE)):
        merged._SERVICES[name] = (merged._SERVICES[name][0], url)
    Brave.max_searches = 3


def search_with(*names, url=""):
    return MergedSearch(names, url=url, key=KEY, language="en", user_agent="focused/test", verify=True)


def ask(search, query, told):
    answers = {}
    for service in search.due(query):
        try:
            answers[service] = service.search(query.text, query.page)
        except FocusedError as error:
            answers[service] = error
    return search.merge(query, answers, told.append, has_begun=False)


@pytest.fixture
def both(web):
    search = search_with("mwmbl", "searxng", url=SEARXNG)
    search.services[0].url = MWMBL
    return search


def test_hits_are_merged_in_turns_and_mwmbl_is_not_asked_for_a_second_page(web, both):
    web[f"{MWMBL}*"] = mwmbl("http://a.test/1", "http://a.test/2", "http://a.test/3")
    web[f"{SEARXNG}*"] = searxng("http://b.test/1", "http://a.test/1#top")
    hits = ask(both, Query("birds", 0), []).hits
    assert [hit.url for hit in hits] == ["http://a.test/1", "http://b.test/1", "http://a.test/2", "http://a.test/3"]
    assert (hits[0].title, hits[0].snippet) == ("Birds", "Owls nest")
    assert [service.name for service in both.due(Query("owls", 1))] == ["SearXNG"]


def test_a_first_search_that_no_service_answers_names_every_cause(web, both):
    web[f"{MWMBL}*"] = web[f"{SEARXNG}*"] = Answer("", 403)
    with pytest.raises(FocusedError, match=r"Mwmbl .* without a key.*SearXNG .*search\.formats"):
        ask(both, Query("birds", 0), [])


def test_among_several_services_the_address_is_searxngs_or_is_refused():
    urls = [service.url for service in search_with("brave", "searxng", "mwmbl", url=SEARXNG).services]
    assert urls == ["https://api.search.brave.com/res/v1/web/search", SEARXNG, "https://api.mwmbl.org/api/v2/search/"]
    with pytest.raises(FocusedError, match="could be the address of brave or of wikipedia"):
        search_with("brave", "wikipedia", url=SEARXNG)


@pytest.mark.parametrize(
    ("stored", "given", "services", "url"),
    [
        (None, {}, (), SEARXNG),
        ("searxng", {}, ("searxng",), SEARXNG),
        ("searxng", {"search": "brave, searxng,brave"}, ("brave", "searxng"), SEARXNG),
        (["searxng", "brave"], {"search": "brave"}, ("brave",), None),
        (None, {"search": "wikipedia,searxng"}, ("wikipedia", "searxng"), None),
        (["brave", "mwmbl"], {"search": "brave"}, ("brave",), None),
    ],
)
def test_a_stored_address_stays_with_its_service(monkeypatch, tmp_path, stored, given, services, url):
    job = {"topic": "birds", "search": stored, "settings": {"FOCUSED_SEARCH_URL": SEARXNG}}
    monkeypatch.setattr(resume, "stored_job", lambda *_, **__: job)
    settings = Settings({"JOBDIR": str(tmp_path), "ROBOTSTXT_OBEY": True})
    assert Options.parse(resume.with_remembered(given, settings)).search == services
    assert settings["FOCUSED_SEARCH_URL"] == url


def test_a_service_that_fails_is_named_once_and_the_crawl_goes_on_with_the_others(web, crawl):
    web[f"{MWMBL}*"] = mwmbl("http://a.test/")
    web[f"{SEARXNG}*"] = searxng("http://b.test/")
    web[f"{BRAVE}*"] = Answer("", 402)
    web.update({"http://a.test/": page("birds", 0), "http://b.test/": page("birds", 1)})
    run = crawl(search="brave,mwmbl,searxng", FOCUSED_SEARCH_URL=SEARXNG, FOCUSED_SEARCH_KEY=KEY, prepare=use_stand_ins)
    assert sorted(run.urls) == ["http://a.test/", "http://b.test/"]
    assert run.said.count("Going on with the other searches. Brave Search at brave.test says") == 1
    assert [visit.url.partition("?")[0] for visit in web.visits if KEY in repr(visit)] == [BRAVE]


def test_the_limit_on_paid_searches_counts_all_runs_of_a_crawl(web, crawl):
    def answer(visit):
        hits = [{"url": f"http://a.test/{len(web.visits)}", "title": "Birds"}]
        return json.dumps({"web": {"results": hits}, "query": {"more_results_available": True}})

    web[f"{BRAVE}*"] = answer
    web["http://a.test/*"] = lambda visit: page("birds", visit.url)
    given = {"search": "brave", "FOCUSED_SEARCH_KEY": KEY, "prepare": use_stand_ins}
    crawl(max_pages=1, **given)
    assert "Brave Search has had the 3 searches" in crawl(max_pages=20, **given).said
    assert sum(url.startswith(BRAVE) for url in web.fetched) == 3
