"""What must not reach a hosted model, and what must not come back after a pipeline has taken it out."""

import asyncio
import json
import re

from scrapy.exceptions import DropItem

import focused
from focused.crawler import export_buffer
from focused.crawler.export_buffer import Delay
from focused.runtime import row_sender
from tests.llm.conftest import completion
from tests.running import read_lines
from tests.test_pipelines import all_results
from tests.web import Answer, link, page, prose

ADDRESS = "ann@secret.test"
HOSTED = {"FOCUSED_LLM_URL": "http://model.test/v1"}
SITE = "http://a.test/birds"


class Signing:
    def process_request(self, request):
        if "//signed." in request.url:
            request.headers["X-Signature"] = "1"


class Scrub:
    """Blanks e-mail addresses in the text and title, takes the query off a URL, and drops what is confidential."""

    async def process_item(self, item):
        if "confidential" in item["text"]:
            await asyncio.sleep(0.5)  # so that its children overtake it
            raise DropItem("confidential")
        blanked = {name: re.sub(r"\S+@\S+", "[address]", item[name]) for name in ("text", "title")}
        return item | blanked | {"url": item["url"].partition("?")[0]}


SCRUBBED = {"ITEM_PIPELINES": json.dumps({f"{__name__}.Scrub": 300})}


def test_with_a_key_in_the_headers_no_page_goes_to_a_hosted_model(web, model, crawl):
    urls = web.add_site("a.test", 3)
    web["http://model.test/v1/chat/completions"] = model.answer
    run = crawl(seeds=urls[0], DEFAULT_REQUEST_HEADERS='{"X-Api-Key": "1"}', **model.given | HOSTED)
    assert sorted(run.urls) == urls
    assert [kind for kind, _ in model.requests] == ["queries"]
    assert run.said.count("are not sent to the language model") == 1


def test_a_middlewares_header_is_a_login_and_a_sites_own_cookie_is_not(web, model, crawl):
    gate = Answer(status=302, headers={"Location": "/", "Set-Cookie": "consent=1"})
    web["http://open.test/"] = lambda visit: page("birds", 0) if "cookie" in visit.headers else gate
    web["http://signed.a.test/"] = page("birds", 1)
    web["http://model.test/v1/chat/completions"] = model.answer
    own = {"DOWNLOADER_MIDDLEWARES": json.dumps({f"{__name__}.Signing": 1}), "DEFAULT_REQUEST_HEADERS": '{"DNT": "1"}'}
    run = crawl(seeds=["http://open.test/", "http://signed.a.test/"], keep="all", **own, **model.given | HOSTED)
    assert len(run.urls) == 2
    assert model.pages == ["http://open.test/"]


def test_neither_a_reason_nor_an_anchor_brings_back_an_address(web, model, crawl, command, tmp_path):
    links = [link(f"{SITE}/{name}", anchor, "birds") for name, anchor in {"ann": ADDRESS, "owls": "owls"}.items()]
    web[f"{SITE}/hub?user=1"] = page("birds", 0, *links, link(f"{SITE}/titled", "birds", "birds"))
    web[f"{SITE}/titled"] = page("birds", 1, title=f"Birds by {ADDRESS}").replace(
        "<body>", f"<h1>Birds by {ADDRESS}</h1>"
    )
    web[f"{SITE}/*"] = lambda visit: page("birds", visit.url)

    def quote(kind, request):
        is_there = ADDRESS in request["messages"][-1]["content"] or "hub" in request["messages"][-1]["content"][:40]
        reason = f"It names {ADDRESS}." if is_there else "It is on birds."
        return completion(json.dumps({"reason": reason, "relevant": True})) if kind == "relevant" else None

    model.interrupt = quote
    run = crawl("-O", "feed.jsonl", seeds=f"{SITE}/hub?user=1", **SCRUBBED, **model.given)
    rows = {item["url"].removeprefix(SITE): item for item in run.items}
    assert {name: (row["reason"], row["anchor_text"]) for name, row in rows.items()} == {
        "/hub": (None, ""),
        "/titled": (None, "birds"),
        "/ann": ("It is on birds.", ""),
        "/owls": ("It is on birds.", "owls"),
    }
    assert rows["/owls"]["parent_url"] == f"{SITE}/hub"
    assert sorted(read_lines(tmp_path / "feed.jsonl"), key=str) == sorted(run.items, key=str)
    focused.export(run.folder, tmp_path / "corpus.jsonl")
    told = [command("explain", run.folder, f"{SITE}/ann"), command("links", run.folder, "-O", "-")]
    results = [
        all_results(run.folder),
        (tmp_path / "corpus.jsonl").read_text(),
        *(each.wait().printed for each in told),
    ]
    assert [ADDRESS in text for text in results] == [False] * 4


def hold_the_first_page():
    export_buffer.CLEAR_DELAY = export_buffer.CLOSE_CALL_DELAY = Delay(0, 0)
    export_buffer.PAGES_AT_ONCE, row_sender.LOOK_SECONDS = 1, 0.1
    begin = export_buffer.ExportBuffer.__init__

    def with_patience(buffer, *arguments):
        begin(buffer, *arguments)
        buffer.patience = lambda page_id, usual: Delay(2, 100) if page_id == 1 else None

    export_buffer.ExportBuffer.__init__ = with_patience


def test_a_row_waits_to_learn_that_its_parent_is_dropped(web, crawl, tmp_path):
    links = [link(f"{SITE}/{number}", "hushed birds", "birds") for number in range(4)]
    web[f"{SITE}/hub"] = page("birds", 0, f"<p>{prose('birds', 'c', 30)} This is confidential.</p>", *links)
    web[f"{SITE}/*"] = lambda visit: page("birds", visit.url)
    run = crawl("-O", "feed.jsonl", seeds=f"{SITE}/hub", DOWNLOAD_DELAY=0.1, prepare=hold_the_first_page, **SCRUBBED)
    assert [row["anchor_text"] for row in read_lines(tmp_path / "feed.jsonl")] == [""] * 4
    assert "hushed" not in all_results(run.folder)
