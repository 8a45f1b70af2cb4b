"""Topics as people type them, through whole crawls."""

import json
import os
import pty
import random
import subprocess
import sys
from dataclasses import replace

import pytest

from focused.base.arrays import logit
from focused.output.summary import VerdictWarnings
from tests.running import environment, wait_until
from tests.store.test_stores import fetched
from tests.web import link, page, prose

SEED = "http://a.test/"
PLANET = "planet orbit sun craters surface solar probe astronomers telescope gravity rotation spacecraft moon"
METAL = "metal toxic liquid alloy vapour poisoning compound thermometer ore chemical amalgam mining salts"
KINGS = "king reign throne crowned monarch queen parliament heir dynasty court royal succession"


@pytest.fixture
def embeddings():
    return None


def article(title, *subjects):
    """Return a page whose sentences draw on these words."""
    draw, words = random.Random(title), " ".join(subjects).split()
    small = prose("tax", title, 300).split()
    small = [word for word in small if len(word) < 5]
    text = " ".join(draw.choice(words if draw.random() < 0.5 else small) for _ in range(160))
    return f"<title>{title}</title><p>{text}."


BIRDS = "birds nest feathers wings eggs flock beak plumage species breeding"


@pytest.mark.parametrize(
    ("topic", "wanted", "unwanted"),
    [
        (
            "African birds",
            [("Weavers of the savanna", BIRDS, "Kenya Tanzanian")],
            [("Finches of the pampas", BIRDS, "Argentina Brazilian"), ("Banks", "loans tax payroll audit", "Kenya")],
        ),
        (
            "British monarchs of the 18th century",
            [("Aldous the Mild", KINGS, "England 1727 1760")],
            [("Aldous the Bold", KINGS, "England 1100 1135"), ("Aldous the Fair", KINGS, "France 1715 1774")],
        ),
        (
            "birds but not dinosaurs",
            [("Garden birds", BIRDS, "sparrow")],
            [("Feathered hunters", BIRDS, "theropod velociraptor")],
        ),
        (
            "mercury planet",
            [("Mercury", PLANET, "Mercury Mercury")],
            [("Venus", PLANET, "Venus Venus"), ("Mercury in fish", METAL, "mercury mercury")],
        ),
    ],
)
def test_a_page_that_lacks_a_part_of_the_topic_has_far_lower_odds(web, crawl, topic, wanted, unwanted):
    for number, parts in enumerate([*wanted, *unwanted]):
        web[f"{SEED}{number}"] = article(*parts)
    scores = {item["title"]: item["relevance"] for item in crawl(topic=topic, seeds=list(web), keep="all").items}
    least = min(scores[parts[0]] for parts in wanted)
    assert least >= 0.5
    assert all(logit(scores[parts[0]]) < logit(least) - 2 for parts in unwanted), scores


def test_qualifiers_and_exclusions_steer_links(web, crawl):
    names = ["birds of Peru", "owls of Kenya", "birds of Kenya", "birds of Canada"]
    web[SEED] = article("Birds of Africa", BIRDS, "Africa") + "".join(link(f"/{n}", x) for n, x in enumerate(names))
    web[f"{SEED}*"] = lambda visit: page("birds", visit.url)
    crawl(topic="African birds except owls", seeds=SEED, max_pages=2)
    assert web.fetched == [SEED, f"{SEED}2"]


def test_a_blandly_named_index_is_tried_before_endless_leaves(web, crawl):
    goal = web.add_site("a.test", 3)
    for number in range(200):
        leaves = [link(f"/docs/farm/{(number * 7 + n) % 200}", "keeping animals", "cooking") for n in range(1, 9)]
        web[f"{SEED}docs/farm/{number}"] = page("cooking", number, *leaves, '<nav><a href="/more">More</a></nav>')
    web[f"{SEED}more"] = page("tax", 0, link(goal[0], "birds"))
    assert set(crawl(seeds=f"{SEED}docs/farm/0", max_pages=20).urls) == set(goal)


def test_one_example_lifts_its_section(web, crawl, tmp_path):
    words = "farm autumn counting fences volunteers morning weather notebook tally survey boots tea"
    for number in range(12):
        web[f"{SEED}field/{number}"] = article(f"Notes {number}", words)
        web[f"{SEED}office/{number}"] = page("tax", number)
    seeds = list(web)
    assert not crawl(seeds=seeds).items
    taught = crawl(seeds=seeds, examples=f"{SEED}field/0", JOBDIR=tmp_path / "taught")
    assert set(taught.urls) == {url for url in seeds if "field" in url}


@pytest.mark.parametrize(
    ("relevances", "told"),
    [
        ([0.9] * 20 + [0.6] * 5 + [0.3] * 5 + [0.1] * 50, []),
        ([0.9] * 5 + [0.6] * 5, ['5 of the kept pages may be off topic, such as "Page 5"']),
        ([0.9, 0.45, *[0.3] * 5], ['6 pages came close and were not kept, such as "Page 1"']),
    ],
)
def test_many_close_verdicts_bring_a_warning(relevances, told):
    warnings = VerdictWarnings()
    for number, chance in enumerate(relevances):
        warnings.add(replace(fetched(SEED, chance).page, title=f"Page {number}"))
    assert [line.partition(' and "')[0] for line in warnings.lines()] == told


@pytest.fixture
def split_search(web):
    hits = []
    for number in range(4):
        for name, label, words in (("metal", "element", METAL), ("sky", "planet", PLANET)):
            title, url = f"Mercury ({label})" if not number else f"Mercury {number}", f"{SEED}{name}/{number}"
            web[url] = article(f"Mercury, {name} {number}", words, "Mercury Mercury")
            hits.append({"url": url, "title": title, "content": " ".join(words.split()[number : number + 9])})
    web["http://search.test/*"] = json.dumps({"results": hits})
    return {"topic": "mercury", "search": "searxng", "FOCUSED_SEARCH_URL": "http://search.test/search"}


def test_the_other_senses_of_the_hits_are_offered(split_search, crawl):
    run = crawl(**split_search)
    (taken,) = {url.split("/")[3] for url in run.urls}
    assert f'-a topic="mercury {"planet" if taken == "metal" else "element"}"' in run.said
    assert "Type a number" not in run.said


def test_a_word_with_one_usual_sense_brings_no_talk_of_senses(web, crawl):
    said = crawl(topic="birds", seeds=web.add_site("a.test", 2)).said
    assert 'Looking for pages on "birds".' in said
    assert "Reading" not in said
    assert "another sense" not in said


@pytest.mark.parametrize(("label", "folder"), [("planet", "sky"), ("element", "metal")])
def test_on_a_terminal_an_even_split_is_asked_about(split_search, web, tmp_path, label, folder):
    ours, theirs = pty.openpty()
    words = [
        word for name, value in split_search.items() for word in ("-s" if name.isupper() else "-a", f"{name}={value}")
    ]
    command = [sys.executable, "-m", "focused", "crawl", *words, "-s", "DOWNLOAD_DELAY=0", "-s", "JOBDIR=job"]
    with subprocess.Popen(command, cwd=tmp_path, env=environment(web.url), stdin=theirs, stderr=theirs) as process:
        screen = ""
        while "Type a number" not in screen:
            screen += os.read(ours, 4096).decode(errors="replace")
        os.write(ours, f"7\n{screen[screen.index(f'. {label}') - 1]}\n".encode())
        os.set_blocking(ours, False)
        wait_until(lambda: _drained(ours) and process.poll() is not None)
    assert {item["url"].split("/")[3] for item in json.loads((tmp_path / "job/pages.json").read_text())} == {folder}


def _drained(terminal):
    try:
        os.read(terminal, 65536)
    except BlockingIOError:
        return True
    return False


def test_a_crawl_that_keeps_nothing_says_so_early_and_names_the_nearest_pages(web, start):
    urls = web.add_site("a.test", 30, "tax")
    web[urls[3]] = page("cooking", 3, title="Roast goose")
    said = start(seeds=urls, topic="waterfowl of Iceland").wait().said
    early = next(line for line in said.splitlines() if line.startswith("None of the first 20 pages has been kept"))
    assert ('The nearest are "Roast goose"' in early, "-a examples=" in early) == (True, True)
    assert "harvest" not in said
