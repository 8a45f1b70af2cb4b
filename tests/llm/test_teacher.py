"""A crawl with a language model, end to end."""

import gzip
import json

import pytest

import focused
from focused.llm import client, teacher
from focused.runtime import llm_calls
from tests.llm.conftest import KEY, refusal
from tests.programs import free_port, needs_redis
from tests.running import read_lines, wait_until
from tests.web import Answer, link, page, prose

SEED = "http://a.test/birds/0"


def hasten():
    llm_calls.FIRST_PAUSE = 0.05


def two_folders(web, count):
    """Pages that are all on birds, and that only their folder tells apart. Returns those of each."""
    folders = [[f"http://a.test/{name}/{n}" for n in range(count // 2)] for name in ("guide", "reference")]
    urls = [url for pair in zip(*folders, strict=True) for url in pair]
    for url in urls:
        web[url] = page("birds", url)
    return urls, *folders


def test_its_verdicts_are_the_pages_and_every_result_says_so(web, model, crawl, command, tmp_path):
    urls = web.add_site("a.test", 9)
    model.is_relevant, model.reason = lambda url: url not in urls[1:3], f"=<b>{KEY}\x1b[2J"
    run = crawl("-O", "feed.jsonl", seeds=SEED, keep="all", **model.given)
    assert sorted(model.pages) == sorted(urls)
    assert model.server.visits[0].began < web.visits[0].began
    assert model.asked("queries") == ["birds"]
    assert {item["url"] for item in run.items if not item["relevant"]} == set(urls[1:3])
    assert {(item["judged_by"], item["reason"]) for item in run.items} == {("llm", "=<b>*** [2J")}
    assert sorted(read_lines(tmp_path / "feed.jsonl"), key=str) == sorted(run.items, key=str)
    assert "reads the topic as: Wild birds." in run.said
    assert "10 of 1,000 calls, 1,000 tokens in and 100 out. Pages judged: 9." in run.said
    assert "The scorer agreed with it on" in run.said
    assert "they range from" not in run.said  # all have the relevance 1
    told = command("explain", run.folder, urls[1]).wait().printed
    assert "not kept, as the language model judged it" in told
    assert "reason: =<b>" in told
    files = [path for path in run.folder.rglob("*") if path.is_file()]
    assert not any(KEY.encode() in (gzip.decompress if p.suffix == ".gz" else bytes)(p.read_bytes()) for p in files)

    def mark(verdict):
        (tmp_path / "marks.csv").write_text(f"url,relevant\n{urls[1]},{verdict}\n")
        command("mark", run.folder, "marks.csv").wait()
        return next((item["relevant"], item["judged_by"]) for item in run.items if item["url"] == urls[1])

    assert [mark("true"), mark("unmarked")] == [(True, "user"), (False, "llm")]
    assert len(model.requests) == 10


@pytest.mark.parametrize(
    ("given", "told"),
    [
        ({"FOCUSED_LLM_KEY": "sk-wrong-0123456789"}, "refuses the key (HTTP 401: Incorrect API key: Bearer ***)"),
        ({"llm": "huge"}, "model huge not found"),
        ({"FOCUSED_LLM_URL": f"http://127.0.0.1:{free_port()}/v1"}, "cannot be reached"),
        ({"FOCUSED_LLM_URL": None}, "needs the model's address"),
    ],
    ids=["key", "model", "address", "no address"],
)
def test_a_wrong_endpoint_ends_the_run_before_any_download(web, model, start, given, told):
    assert told in start(seeds=SEED, **model.given | given).error
    assert not web.visits


def test_its_queries_go_to_the_search(web, model, crawl):
    urls = web.add_site("a.test", 2)
    hits = {"birds": urls[:1], "owls and herons": urls[1:]}
    web["http://search.test/*"] = lambda visit: json.dumps(
        {"results": [{"url": url, "title": "Birds"} for url in hits.get(visit.query["q"], ())]}
    )
    model.topic |= {"queries": ["Birds", "owls and herons"]}
    crawl(search="searxng", FOCUSED_SEARCH_URL="http://search.test/search", **model.given)
    assert [visit.query["q"] for visit in web.visits if "search.test" in visit.url][:2] == list(hits)


def test_a_fifth_of_the_pages_teach_a_criterion_which_a_judge_then_applies(web, model, crawl, command, tmp_path):
    urls, wanted, others = two_folders(web, 100)
    model.is_relevant = wanted.__contains__
    run = crawl(seeds=urls, max_pages=100, llm_calls=20, **model.given)
    assert len(model.requests) == 20
    assert max(map(urls.index, model.pages)) > 50
    assert sorted(run.urls) == sorted(wanted)

    rows = [{"url": f"http://a.test/{name}/new", "text": prose("birds", name)} for name in ("guide", "reference")]
    (tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, rows)))
    words = ("filter", "-a", "topic=birds", "-a", f"labels={run.folder}", "-s", "FOCUSED_EMBEDDINGS=static")
    command(*words, "in.jsonl", "-O", "out.jsonl").wait()
    assert [row["url"] for row in read_lines(tmp_path / "out.jsonl")] == [rows[0]["url"]]
    refused = next(url for url in model.pages if url in others)
    assert focused.Judge("birds", labels=run.folder, embeddings="static").score([prose("birds", refused)]) == [0.0]
    with pytest.raises(focused.FocusedError, match="are for the topic 'birds'"):
        focused.Judge("tax", labels=run.folder)
    assert len(model.requests) == 20


def test_the_links_that_it_chooses_go_first_and_the_rest_are_not_dropped(web, model, crawl):
    urls = [f"http://a.test/birds/{n}" for n in range(1, 21)]
    web[SEED] = page("birds", 0, *(link(url, "birds", "birds") for url in urls))
    web["http://a.test/birds/*"] = lambda visit: page("birds", visit.url)
    chosen = {urls[4], urls[12], urls[19]}
    model.is_relevant = lambda url: url in chosen or model.requests[-1][0] != "links"
    crawl(seeds=SEED, DOWNLOAD_DELAY=0.2, **model.given)
    assert chosen < set(web.fetched[:7])
    assert sorted(web.fetched[1:]) == sorted(urls)


def test_the_calls_are_never_passed_and_nothing_is_asked_twice_across_a_kill(web, model, start, crawl):
    urls, model.delay = web.add_site("a.test", 30), 0.2
    run = start(seeds=SEED, max_pages=12, llm_calls=16, DOWNLOAD_DELAY=0.1, **model.given)
    wait_until(lambda: len(model.pages) > 3)
    run.kill()
    assert "needs the model's address" in start().error
    run = crawl(max_pages=30, **model.given)
    assert sorted(run.urls) == sorted(urls)
    assert 14 <= len(model.requests) <= 16  # one that was counted may not have been sent
    assert len(set(model.pages)) == len(model.pages)
    assert len(model.asked("queries")) == 1


@needs_redis
def test_workers_share_the_calls_and_the_labels(web, model, start, command, redis, tmp_path):
    seeds = [web.add_site(f"h{n}.test", 10)[0] for n in range(4)]
    model.is_relevant = lambda url: "h0" not in url
    given = {"seeds": seeds, "max_pages": 40, "llm_calls": 18, "DOWNLOAD_DELAY": 0.3, "FOCUSED_REDIS_URL": redis.url}
    for run in [start(JOBDIR=tmp_path / name, **given, **model.given) for name in "ab"]:
        run.wait()
    assert (len(model.requests), len(model.asked("queries"))) == (18, 1)
    assert len(set(model.pages)) == len(model.pages)
    run = command("gather", "-a", "topic=birds", "all", "-s", f"FOCUSED_REDIS_URL={redis.url}", folder=tmp_path / "all")
    assert {item["url"] for item in run.wait().items if item["judged_by"] == "llm"} == set(
        filter(model.is_relevant, model.pages)
    )


@pytest.mark.parametrize(
    ("answer", "told"),
    [(refusal(429, "No credit", type="insufficient_quota"), "no credit left"), (Answer(status=502), "is failing")],
)
def test_spent_credit_or_a_dead_server_is_said_once_and_the_scorer_goes_on(web, model, crawl, answer, told):
    urls = web.add_site("a.test", 12)
    model.interrupt = lambda kind, request: answer if len(model.requests) > 3 else None
    run = crawl(seeds=SEED, prepare=hasten, **model.given)
    assert sorted(run.urls) == sorted(urls)
    assert [item["judged_by"] for item in run.items].count("llm") == 2
    assert run.said.count(told) == run.said.count("Going on with the scorer") == 1


def test_a_rate_limit_is_waited_out(web, model, crawl):
    urls = web.add_site("a.test", 4)
    limited = refusal(429, "Slow down", {"Retry-After": "1"})
    model.interrupt = lambda kind, request: limited if len(model.requests) in (1, 3) else None
    run = crawl(seeds=SEED, **model.given)
    assert [item["judged_by"] for item in run.items] == ["llm"] * len(urls)
    times = [visit.began for visit in model.server.visits]
    assert min(times[1] - times[0], times[3] - times[2]) >= 1


def impatient():
    teacher.DUE_SECONDS = llm_calls.SILENT_SECONDS = 1


def test_a_server_that_hangs_holds_no_row_for_long(web, model, crawl):
    urls = web.add_site("a.test", 5)
    model.interrupt = lambda kind, request: Answer(delay=100) if kind != "queries" else None
    run = crawl(seeds=SEED, prepare=impatient, **model.given)
    assert {(item["url"], item["judged_by"]) for item in run.items} == {(url, "scorer") for url in urls}


@pytest.mark.parametrize("is_local", [True, False])
def test_what_opts_out_is_never_sent_and_what_is_private_only_to_a_private_model(web, servers, model, crawl, is_local):
    def hub(origin, head=""):
        return page(
            "birds", origin, *(link(f"http://b.test/birds/{origin[7:10]}{n}", "birds") for n in range(20)), head=head
        )

    intranet = servers()
    seeds = {
        "open": "http://open.test/",
        "noai": "http://noai.test/",
        "login": "http://login.test/",
        "private": f"{intranet.url}/",
    }
    web.update({url: hub(url) for url in seeds.values()})
    web[seeds["noai"]] = hub(seeds["noai"], "<meta name=robots content=noai>")
    web["http://model.test/v1/chat/completions"] = model.answer
    given = model.given | ({} if is_local else {"FOCUSED_LLM_URL": "http://model.test/v1"})
    crawl(seeds=[url.replace("//login", "//ann:secret@login") for url in seeds.values()], DOWNLOAD_DELAY=0.05, **given)
    sent = {name for name, url in seeds.items() if url in model.pages}
    linked = {name for name, url in seeds.items() if f"/birds/{url[7:10]}" in "".join(model.asked("links"))}
    assert sent == ({"open", "login", "private"} if is_local else {"open"})
    assert set() < linked <= sent  # the one question about links may come before the last seed does


def give_up_soon():
    client.REPLY_SECONDS = 1.0


def test_a_description_that_takes_too_long_is_done_without(web, model, crawl):
    urls = web.add_site("a.test", 3)
    model.interrupt = lambda kind, request: Answer(delay=3) if kind == "queries" else None
    run = crawl(seeds=SEED, prepare=give_up_soon, **model.given)
    assert "Going on without its description" in run.said
    assert sorted(model.pages) == sorted(urls)
    assert "<dt>Model calls</dt><dd>4 <small>of 1,000<" in (run.folder / "report.html").read_text()
