"""One bad answer costs one page, and a slow server gets no more than it can answer."""

import json
import threading
import time

import focused
from focused.llm import client
from focused.runtime import llm_calls
from focused.runtime.llm_calls import MOST_UNANSWERED, Concurrency
from tests.llm.conftest import KEY, completion, refusal
from tests.web import Answer


def hasten():
    llm_calls.FIRST_PAUSE = 0.01


def judges(run):
    return {item["url"]: item["judged_by"] for item in run.items}


def test_a_model_that_thinks_unseen_is_asked_again_with_more_room(web, model, crawl):
    urls = web.add_site("a.test", 10)
    cut = completion('{"reason": "It', "length", usage={"completion_tokens": 1_000})
    model.interrupt = lambda kind, request: (
        cut if request["max_tokens"] < (6_000 if kind != "queries" else 2_000) else None
    )
    run = crawl(seeds=urls[0], **model.given, env={"FOCUSED_LLM_PARAMETERS": '{"seed": 7}'})
    assert judges(run) == dict.fromkeys(urls, "llm")
    assert "reads the topic as: Wild birds." in run.said
    assert "13 of 1,000 calls, 1,100 tokens in and 2,110 out" in run.said
    assert {(request["reasoning_effort"], request["seed"]) for _, request in model.requests} == {("none", 7)}


def test_a_model_that_never_answers_is_given_up_and_a_resume_asks_about_the_topic_again(web, model, crawl):
    urls = web.add_site("a.test", 10)
    model.interrupt = lambda kind, request: completion('{"description": "Wi', "length")
    run = crawl(seeds=urls[0], **model.given)
    assert judges(run) == dict.fromkeys(urls, "scorer")
    assert len(model.pages) == MOST_UNANSWERED
    assert "in a row got no answer" in run.said
    assert "reaches its length limit before it has answered" in run.said
    model.interrupt = lambda kind, request: None
    assert "reads the topic as: Wild birds." in crawl(**model.given).said


def test_each_bad_answer_costs_only_its_own_page(web, model, crawl):
    answers = [
        refusal(403, "Your input was flagged", metadata={"reasons": ["violence"]}),
        refusal(403, "Forbidden"),
        Answer('{"choices": []}'),
        completion({"relevant": True}),
        Answer("<html>Just a moment"),
        refusal(404, "No endpoints found"),
        refusal(500, "It crashes on this input"),
    ]
    urls = web.add_site("a.test", 3 * len(answers))
    bad = dict(zip(urls[::3], answers, strict=True))

    def interrupt(kind, request):
        return bad.get(request["messages"][-1]["content"].split()[1]) if kind == "relevant" else None

    model.interrupt = interrupt
    run = crawl(seeds=urls, prepare=hasten, **model.given)
    assert judges(run) == {url: "scorer" if url in bad else "llm" for url in urls}
    assert run.said.count("No verdict on") == 1
    assert (run.folder / "crawl.log").read_text().count("Your input was flagged")


def test_the_cause_is_shown_when_the_last_page_is_refused(web, model, crawl):
    refused = refusal(400, "Provider returned error", metadata={"raw": "The prompt is too long"})
    model.interrupt = lambda kind, request: refused if kind == "relevant" else None
    assert "The prompt is too long" in crawl(seeds=web.add_site("a.test", 1), **model.given).said


def test_python_takes_parameters_as_a_dict_and_goes_on_when_the_topic_is_refused(web, model, tmp_path):
    urls = web.add_site("a.test", 2)
    model.interrupt = lambda kind, request: refusal(403, "Flagged by moderation") if kind == "queries" else None
    settings = {
        "FOCUSED_LLM_URL": model.given["FOCUSED_LLM_URL"],
        "FOCUSED_LLM_KEY": KEY,
        "FOCUSED_LLM_PARAMETERS": {"chat_template_kwargs": {"enable_thinking": False}},
        "FOCUSED_EMBEDDINGS": "static",
        "DOWNLOAD_DELAY": 0,
    }
    rows = list(focused.crawl("birds", seeds=urls, llm="tiny", folder=tmp_path / "job", settings=settings))
    assert [row["judged_by"] for row in rows] == ["llm"] * 2
    assert json.dumps(model.requests).count('"enable_thinking": false') == 3


def give_up_soon():
    client.REPLY_SECONDS = 1.5


def test_a_server_that_answers_in_turn_gets_no_call_that_would_time_out(web, model, crawl):
    urls, turn = web.add_site("a.test", 5), threading.Lock()

    def take_turns(kind, request):
        with turn:
            time.sleep(0.45 if kind == "relevant" else 0)

    model.interrupt = take_turns
    assert judges(crawl(seeds=urls, prepare=give_up_soon, **model.given)) == dict.fromkeys(urls, "llm")


def test_a_slow_server_that_answers_side_by_side_still_gets_four_calls():
    concurrency, limits = Concurrency(120), []
    for began in (0, 40, 80):
        limits.append(concurrency.limit)
        for _ in range(concurrency.limit):
            concurrency.note_answer(began, began + 40)
    assert [*limits, concurrency.limit] == [1, 2, 3, 4]
