"""The labelled pages that the scorer is fitted on: for each topic a pool of relevant pages, near misses and others.

The pages and their labels are the test bed's. The topic phrases in this file are model-written.
"""

import json
import random
import re
import tomllib
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path

import numpy as np

from benchmarks.prepare_testbed import LEFT_OUT
from benchmarks.testbed import TESTBED, import_testbed
from focused.extraction.document import Kind, RawResponse
from focused.extraction.responses import extract
from focused.extraction.strings import document_of
from focused.relevance.page_text import opening_of
from focused.text.encoders import ENGLISH, load_embeddings
from scripts.fit_framing import FRAMES, filled
from scripts.manuals import MANUALS
from scripts.searched_crawls import FOLDS, budget_for, crawl_for, key_of_page, labelled_topics

MANY = {"vital": 110, "openstax": 80, "stackexchange": 110, "congress": 70, "debtags": 50}
GROUPS = (*MANY, "reuters", "articles", "reviews", "ebola", "gnad", "masakhanews", "sib200", *MANUALS)
MANY_FOR_MULTILINGUAL = 5  # of each set's topics, since that encoder is slow
IN_SENTENCES = 6  # one topic in so many
ARTICLES, LEAST_CATEGORY = 150, 15
NEAREST, FURTHER = 30, slice(150, 350, 20)  # ranks of the articles in a narrow topic's pool
NEGATED = 30  # topics of each set
_PLAIN_NAME = re.compile(r"(?!.*([Bb]asics|[Oo]ther|General))\w+( \w+)?")
STRAYS = 25  # pages of other sets, in each pool
LARGEST_CRAWL, LARGEST_NARROW_CRAWL = 150, 80  # pages
CRAWL_PARTS = 2  # which can be made at the same time
INFORMATIVE_KINDS = (Kind.CONTENT, Kind.LIST, Kind.THIN)
NEWS = (
    "crude=oil prices and production;grain=grain;trade=international trade;interest=interest rates;ship=shipping;"
    "wheat=wheat;corn=maize;sugar=sugar;gnp=economic growth;coffee=coffee;gold=gold;veg-oil=vegetable oils;"
    "money-supply=money supply;livestock=livestock;soybean=soybeans;cpi=inflation;money-fx=currency markets;"
    "iron-steel=the steel industry;copper=copper;rubber=rubber;bop=balance of payments;rice=rice"
)
COMPOUNDS = ("{} in {}", "{} of {}", "{} from {}")
NEGATIONS = ("{} but not {}", "{}, except {}", "{} -{}")
SECTIONS = {
    ("gnad", "de"): "Web=Internet und Technik;Wissenschaft=Wissenschaft;Kultur=Kultur;Inland=Politik in Österreich",
    ("masakhanews", "fr"): "business=économie;sports=sport;technology=technologie",
    ("masakhanews", "en"): "business=business;sports=sport;technology=technology;health=health;politics=politics",
    ("sib200", "en"): "travel=travel;sports=sports;health=health;geography=geography;science/technology=science",
    ("sib200", "es"): "sports=deportes;politics=política;health=salud;science/technology=ciencia y tecnología",
    ("sib200", "ru"): "travel=путешествия;politics=политика;geography=география;entertainment=развлечения",
    ("sib200", "zh"): "travel=旅游;sports=体育;health=健康;science/technology=科学技术",
    ("sib200", "ja"): "travel=旅行;sports=スポーツ;politics=政治;geography=地理",
}
REVIEWS = {
    "Nagtegaal_2019": "nudging healthcare professionals towards evidence-based medicine",
    "Kitchenham_2010": "systematic literature reviews in software engineering",
}


@dataclass
class Pool:
    group: str  # pools of one group are left out together
    kind: str  # what the figures are reported under
    topic: str
    documents: list
    labels: list  # None for a page that is met, and counts neither way
    language: str = "en"
    strays: int = 0  # so many of the last pages are of other sets, and are scored alone
    senses: tuple | None = None  # as a crawl has chosen them
    is_fitted: bool = True
    weight: float = 1.0
    pages: list = field(default_factory=list)  # as the scorer takes them

    @property
    def fold(self):
        """The fold that its group is in. A group whose name ends in a number is in that one."""
        number = self.group.rpartition(" ")[2]
        return int(number) if number.isdigit() else GROUPS.index(self.group) % FOLDS


def many_pools(counts, *, is_fitted=True):
    """With `many.TOPICS`, these are the pools of many.py, but for the choice of strays."""
    import many

    found = [pool for name, count in counts.items() for pool in many.pools(name, many.load(name), count)]
    for number, pool in enumerate(found):
        draw = random.Random(number)
        others = [page for other in found if other["set"] != pool["set"] for page in other["pages"]]
        pages = [*pool["pages"], *(page | {"relevant": False} for page in draw.sample(others, STRAYS))]
        topic = pool["topic"]
        if is_fitted and not number % IN_SENTENCES:
            topic = filled(draw.choice(FRAMES), draw).format(topic)
        documents = [_plain(page["title"], page["text"]) for page in pages]
        labels, kind = [page["relevant"] for page in pages], "many" if is_fitted else "many.py"
        yield Pool(pool["set"], kind, topic, documents, labels, strays=STRAYS, is_fitted=is_fitted)


def article_pools():
    """Topics that are one thing, which categories seldom are: an article's title, among the others of its category.

    Whether another article that names the thing is about it is not known, so it counts neither way.
    """
    import many

    draw, categories = random.Random(0), defaultdict(list)
    for page in many.load("vital"):
        categories[page["labels"][0]].append(page)
    large = [pages for _, pages in sorted(categories.items()) if len(pages) >= LEAST_CATEGORY]
    for number in range(ARTICLES):
        members = large[number % len(large)]
        own, *others = draw.sample(members, min(len(members), 2 * LEAST_CATEGORY))
        topic = own["title"].partition(" (")[0]
        labels = [None if topic.lower() in f"{page['title']} {page['text']}".lower() else False for page in others]
        documents = [_plain(page["title"], page["text"]) for page in (own, *others)]
        yield Pool("vital", "articles", topic, documents, [True, *labels])


def narrow_article_pools():
    """Yield for each topic of articles.toml the articles that a crawl might fetch: the nearest, and a few others."""
    import many

    encode = load_embeddings(ENGLISH).encoder.encode
    documents = list({page["title"]: _plain(page["title"], page["text"]) for page in many.load("vital")}.items())
    vectors = np.array([encode(opening_of(page.title, page.judged_text)) for _, page in documents])
    topics = tomllib.loads(Path(__file__).with_name("articles.toml").read_text())
    for number, (topic, (on, *either)) in enumerate(topics.items()):
        ranked = np.argsort(-(vectors @ encode(topic))).tolist()
        chosen = [documents[place] for place in ranked[:NEAREST] + ranked[FURTHER]]
        labels = [
            True if re.match(on, title) else None if any(re.match(one, title) for one in either) else False
            for title, _ in chosen
        ]
        yield Pool(f"narrow articles {number % FOLDS}", "narrow articles", topic, [page for _, page in chosen], labels)


def negated_pools():
    """Yield pools for a category without one of its parts. Half of the other pages are of that part."""
    import many

    draw = random.Random(0)
    for name in ("vital", "openstax"):
        parts = defaultdict(lambda: defaultdict(list))
        for page in (pages := many.load(name)):
            whole, _, part = page["labels"][0].rpartition("/")
            parts[whole][part].append(page)
        pairs = [
            (whole, part)
            for whole in sorted(parts)
            for part, own in sorted(parts[whole].items())
            if whole and len(parts[whole]) > 2 and len(own) >= 12 and _PLAIN_NAME.fullmatch(part)
        ]
        for whole, part in draw.sample(pairs, min(len(pairs), NEGATED)):
            good = [page for other, own in parts[whole].items() if other != part for page in own]
            good, excluded = (draw.sample(own, min(len(own), 25)) for own in (good, parts[whole][part]))
            others = [page for page in draw.sample(pages, 25) if not page["labels"][0].startswith(whole)]
            topic = draw.choice(NEGATIONS[:2]).format(whole.rpartition("/")[2], part).lower()
            documents = [_plain(page["title"], page["text"]) for page in (*good, *excluded, *others)]
            yield Pool(name, "many negated", topic, documents, [place < len(good) for place in range(len(documents))])


@cache
def _plain(title, text):
    return document_of(f"{title}\n\n{text}".strip())


def labelled_set_pools():
    """Those of verdicts.py, and more of their kinds."""
    import verdicts

    own = json.loads((TESTBED / "verdicts.json").read_text())
    for topic in [*own, *(topic | {"kind": f"more {topic['kind']}"} for topic in _more_topics(own))]:
        pages, labels = zip(*verdicts.sample(topic), strict=True)
        documents = [_served(f"http://pages.test/{n}", verdicts.markup(page)) for n, page in enumerate(pages)]
        labels = [label if page.kind == Kind.CONTENT else None for page, label in zip(documents, labels, strict=True)]
        group = "articles" if topic["set"] == "encyclopedia" else topic["set"]
        yield Pool(group, topic["kind"], topic["topic"], documents, labels, topic.get("language", "en"))


def _served(url, body):
    return extract(RawResponse(url=url, body=body, headers={"content-type": "text/html; charset=utf-8"}))


def _more_topics(own):
    import verdicts

    names, draw = dict(pair.split("=") for pair in NEWS.split(";")), random.Random(0)
    for code, name in names.items():
        yield {"kind": "narrow", "set": "reuters", "topic": name, "all": [f"^{code}$"]}
    stories = [page["labels"] for page in verdicts.load("reuters")]
    pairs = Counter((a, b) for labels in stories for a in labels if a in names for b in labels if b.startswith("in:"))
    taken = {tuple(label.strip("^$") for label in [*topic["all"], topic.get("none", "")][:2]) for topic in own}
    frequent = [
        pair for pair, count in pairs.most_common() if count >= 14 and pair not in taken and "usa" not in pair[1]
    ]
    for number, (code, place) in enumerate(draw.sample(frequent, 40)):
        words = (
            names[code],
            {"uk": "Britain", "ussr": "the Soviet Union"}.get(place[3:], place[3:].replace("-", " ").title()),
        )
        if number % 3:
            topic = {
                "kind": "compound",
                "topic": draw.choice(COMPOUNDS).format(*words),
                "all": [f"^{code}$", f"^{place}$"],
            }
        else:
            phrase = draw.choice(NEGATIONS[:2]).format(*words)
            topic = {"kind": "negated", "topic": phrase, "all": [f"^{code}$"], "none": f"^{place}$"}
        yield topic | {"set": "reuters"}
    for whole, part in (("grain", "corn"), ("grain", "rice"), ("veg-oil", "soybean"), ("crude", "ship")):
        phrase = draw.choice(NEGATIONS).format(names[whole], names[part])
        yield {"kind": "negated", "set": "reuters", "topic": phrase, "all": [f"^{whole}$"], "none": f"^{part}$"}
    for (name, language), sections in SECTIONS.items():
        for label, topic in (pair.split("=") for pair in sections.split(";")):
            kind = "broad" if language == "en" else "language"
            yield {"kind": kind, "set": name, "topic": topic, "all": [f"^{label}$"], "language": language}
    for label, topic in REVIEWS.items():
        yield {"kind": "narrow", "set": "reviews", "topic": topic, "all": [label]}
    yield {"kind": "narrow", "set": "ebola", "topic": "Ebola", "all": ["ebola"]}


def crawl_pools(work, part):
    """Yield the pages that crawls fetch from a topic alone, for every so-manyth topic.

    Some of the test bed's broader topics are also crawled breadth-first, which meets far more that is unrelated.
    """
    for number, (web, topic) in list(enumerate(labelled_topics(work)))[part::CRAWL_PARTS]:
        budget = min(budget_for(topic), LARGEST_CRAWL if topic.searched else LARGEST_NARROW_CRAWL)
        for strategy in ("adaptive", "bfs") if topic.searched and number % 2 else ("adaptive",):
            crawl = crawl_for(web, topic, strategy=strategy, max_pages=budget, prune=False)
            pages = (page for page in crawl.store.record.pages(whole=False) if not page.duplicate_of)
            documents = [_without_menus(web.fetch(page.url)) for page in pages if page.kind in INFORMATIVE_KINDS]
            documents = [page for page in documents if page.language in (None, "en")]
            labels = [topic.label(key_of_page(page.url)) if page.kind == Kind.CONTENT else None for page in documents]
            kind = topic.kind if strategy == "adaptive" else "breadth-first"
            senses = crawl.topic_setup.topic.sense_names
            is_fitted = not kind.startswith("narrow.json") and topic.phrase not in LEFT_OUT
            yield Pool(topic.group, kind, topic.phrase, documents, labels, senses=senses, is_fitted=is_fitted)


def _without_menus(document):
    """Return the document with no more of its links than the scorer reads, since reading links takes longest."""
    return replace(document, links=[link._replace(context="") for link in document.links if not link.in_menu])


def sources(work):
    """Return for each part of the data a function that yields its pools."""
    import_testbed()
    import many

    return {
        **{f"crawls-{part}": partial(crawl_pools, work, part) for part in range(CRAWL_PARTS)},
        "many": lambda: many_pools(MANY),
        "many-check": lambda: many_pools(many.TOPICS, is_fitted=False),
        "articles": article_pools,
        "narrow-articles": narrow_article_pools,
        "negated": negated_pools,
        "sets": lambda: (pool for pool in labelled_set_pools() if pool.language == "en"),
        "multilingual-many": lambda: many_pools(dict.fromkeys(MANY, MANY_FOR_MULTILINGUAL)),
        "multilingual-sets": lambda: (pool for pool in labelled_set_pools() if pool.language != "en"),
    }
