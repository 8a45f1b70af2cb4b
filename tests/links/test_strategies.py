"""Each strategy's defining behaviour, on a few pages made to show it."""

import re

import pytest

import focused
from focused.base.errors import FocusedError
from focused.crawler.crawl import Crawl
from focused.crawler.options import Options
from focused.extraction.document import Document, Link
from focused.frontier.base import Entry
from focused.links.model_files import load_model
from focused.links.strategies import STRATEGIES
from focused.store.sqlite.store import LocalStore
from tests.web import prose

SITE = "http://a.test/"
SKOS = """@prefix skos: <http://www.w3.org/2004/02/skos/core#> . @prefix : <http://a.test/> .
:birds skos:prefLabel "Birds"@en . :z skos:prefLabel "zorps"; skos:broader :birds .
:q skos:altLabel "little quux"; skos:broader :z ."""


def order(strategy, site, seeds=("s",), **arguments):
    """Crawl a site of name -> (subject, links), and return the names as fetched. A link is a name or a tuple."""
    options = Options(topic="birds", strategy=strategy, **arguments)
    crawl = Crawl(options, LocalStore(None), load_model("svm"))
    crawl.seed([SITE + name for name in seeds])
    names = []
    while isinstance(lease := crawl.lease(), Entry):
        names.append(lease.url.removeprefix(SITE))
        subject, targets = site.get(names[-1], ("tax", []))
        links = [Link(SITE + to) if isinstance(to, str) else Link(SITE + to[0], *to[1:]) for to in targets]
        text = " ".join(prose(part, lease.url) for part in subject.split("+"))
        document = Document(url=lease.url, text=text, links=links)
        crawl.record(lease, crawl.reader.parse(document))
    return names[len(seeds) :]


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_every_strategy_runs_in_a_live_crawl(web, crawl, strategy):
    urls = web.add_site("a.test", 9, fan=3)
    assert sorted(crawl(seeds=urls[0], strategy=strategy).urls) == urls


def test_best_first_goes_by_the_parent_and_ignores_the_anchor():
    site = {"s": ("tax", [("x", "birds")]), "t": ("birds", [("y", "payroll")])}
    assert order("best-first", site, "st") == ["y", "x"]


def test_shark_search_inherits_a_decaying_score_heeds_anchors_and_gives_up():
    site = {"s": ("tax", ["x"]), "t": ("birds", ["c1", ("y", "birds")])} | {
        f"c{n}": ("tax", [f"c{n + 1}"]) for n in range(9)
    }
    assert order("shark-search", site, "st") == ["y", "c1", "c2", "c3", "x"]


def test_two_attributes_are_blind_to_the_surrounding_text():
    site = {"s": ("birds", [("x", "birds", "tax"), ("y", "birds", "birds and owls")])}
    assert order("two-attribute", site, prune=False) == ["x", "y"]
    assert order("paper", site, prune=False) == ["y", "x"]


def test_paper_can_do_without_wordnet():
    site = {"s": ("birds", [("x", "payroll"), ("y", "heron")])}
    assert order("paper", site, prune=False) == ["y", "x"]
    assert order("paper", site, prune=False, without="wordnet") == ["x", "y"]


@pytest.mark.parametrize("strategy", ["ordinal", "context-graph"])
def test_links_go_in_the_order_of_their_parents_distance_from_the_topic(strategy):
    site = {"s": ("tax", ["x"]), "t": ("tax", ["y", *((f"b{n}", "birds") for n in range(5))]), "u": ("birds", ["z"])}
    found = [name for name in order(strategy, site, "stu") if name in "xyz"]
    assert found == ["z", "y", "x"]


def test_the_ordinal_baseline_prefers_the_links_of_a_relevant_parent():
    site = {"s": ("tax", ["x"]), "u": ("birds", ["z"])}
    assert order("ordinal-baseline", site, "su") == ["z", "x"]


def test_the_distiller_promotes_the_links_of_a_hub_that_is_itself_irrelevant():
    site = {"s": ("tax", ["x"]), "h": ("tax", [*"abc", "y"])} | dict.fromkeys("abc", ("birds", []))
    assert order("distiller", site, "shabc") == ["y", "x"]
    assert order("distiller-hard", site, "shabc") == ["y"]


def test_relatives_is_exhaustive_at_first_and_then_stays_with_the_best_pages_kin():
    site = {"s": ("tax", ["a", "b", "c"]), "a": ("tax", ["x"]), "b": ("birds", ["y"]), "y": ("tax", ["z"])}
    assert order("relatives", site) == ["a", "b", "c", "y", "z", "x"]


def test_link_content_prefers_a_page_that_links_back_to_the_seeds():
    site = {"s": ("birds", ["a", "b"]), "t": ("birds", ["a", "b"]), "a": ("tax", ["x"]), "b": ("tax", ["y", "s", "t"])}
    names = order("link-content", site, "st")
    assert names.index("y") < names.index("x")


def test_ontology_goes_by_the_length_of_the_path_in_wordnet():
    site = {"s": ("birds", [("x", "invoice"), ("y", "reptile"), ("z", "passerine")])}
    assert order("ontology", site) == ["z", "y", "x"]


def test_ontology_takes_a_skos_file(tmp_path):
    (tmp_path / "terms.ttl").write_text(SKOS, encoding="utf-16")
    site = {"s": ("birds", [("x", "passerine"), ("y", "a little quux"), ("z", "Zorp")])}
    assert order("ontology", site, ontology=tmp_path / "terms.ttl") == ["z", "y", "x"]
    (tmp_path / "other.ttl").write_text(SKOS.replace("Birds", "Fish"))
    with pytest.raises(FocusedError, match="No concept"):
        order("ontology", site, ontology=tmp_path / "other.ttl")


def test_backlinks_counts_parents_and_pagerank_weighs_them():
    crowd = [f"n{n}" for n in range(8)]
    site = {"s": ("tax", ["x", *crowd]), "t": ("tax", ["x", *crowd[::-1], "more"]), "u": ("tax", ["y"])}
    assert order("backlinks", site, "stu")[-2:] == ["more", "y"]
    assert order("pagerank", site, "stu")[0] == "y"


class Short(focused.Strategy):
    def score(self, links):
        return [1.0]


class Failing(focused.Strategy):
    def score(self, links):
        return links["depth"]

    def learn(self, example):
        raise KeyError("mine")


@pytest.mark.parametrize(
    ("path", "told"),
    [
        ("nowhere.Mine", "Cannot import the strategy mine"),
        ("json.JSONDecoder", "subclass of focused.Strategy"),
        (f"{__name__}.Short", "one number for each link"),
        (f"{__name__}.Failing", r"Failing failed at .*test_strategies.py, line \d+: KeyError\('mine'\)"),
    ],
)
def test_a_users_strategy_that_does_not_work_ends_the_crawl_with_one_line(web, start, path, told):
    run = start(seeds=web.add_site("a.test", 3)[0], strategy="mine", FOCUSED_STRATEGIES=f'{{"mine": "{path}"}}')
    assert re.search(told, run.wait(1).said.splitlines()[-1])
