"""The labelled pages that the scorer is fitted on: for each topic a pool of relevant pages, near misses and others.

The pages and their labels are the test bed's. The topic phrases in this file are model-written.
"""

import json
import random
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cache

from benchmarks.testbed import TESTBED, import_testbed
from focused.extraction.document import Kind, RawResponse
from focused.extraction.responses import extract
from focused.extraction.strings import document_of
from focused.links.model_files import load_model
from focused.text.encoders import STATIC
from focused.training.labelled_topics import read_topics
from focused.training.replay import Recording, Replay, index_warcs
from scripts.fit_framing import FRAMES, filled

MANY = {"vital": 110, "openstax": 80, "stackexchange": 110, "congress": 70, "debtags": 50}
MANY_FOR_MULTILINGUAL = 5  # of each set's topics, since that encoder is slow
IN_SENTENCES = 6  # one topic in so many
ARTICLES, LEAST_CATEGORY = 150, 15
STRAYS = 25  # pages of other sets, in each pool
LEAST_CRAWL, LARGEST_CRAWL = 100, 200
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
    pages: list = field(default_factory=list)  # as the scorer takes them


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


def crawl_pools(prepared):
    """The pages that crawls fetch: the default one, and for every other topic one that is breadth-first."""
    recording, model = Recording(index_warcs([prepared])), load_model("nb")
    for number, topic in enumerate(read_topics(prepared / "training.json")):
        budget = min(max(topic.pages, LEAST_CRAWL), LARGEST_CRAWL)
        for strategy in ("adaptive", "bfs")[: 1 + number % 2]:
            given = {"strategy": strategy, "max_pages": budget if strategy == "adaptive" else LEAST_CRAWL}
            replay = Replay(recording, topic, "near", model, encoder=STATIC, prune=False, **given)
            documents = [recording.fetch(page.url) for page in replay if not page.duplicate_of]
            documents = [page for page in documents if page.kind not in (Kind.WALL, Kind.SPAM)]
            labels = [
                page.url in topic.relevant if page.kind == Kind.CONTENT and page.url not in topic.unlabelled else None
                for page in documents
            ]
            site = "articles" if "wikipedia" in topic.seeds[0] else "manuals"
            senses = replay.crawl.topic_setup.topic.sense_names
            yield Pool(f"{site} {number % 3}", f"{strategy} crawls", topic.topic, documents, labels, senses=senses)


def sources(prepared):
    """Return for each part of the data a function that yields its pools."""
    import_testbed()
    import many

    return {
        "many": lambda: many_pools(MANY),
        "many-check": lambda: many_pools(many.TOPICS, is_fitted=False),
        "articles": article_pools,
        "sets": lambda: (pool for pool in labelled_set_pools() if pool.language == "en"),
        "crawls": lambda: crawl_pools(prepared),
        "multilingual-many": lambda: many_pools(dict.fromkeys(MANY, MANY_FOR_MULTILINGUAL)),
        "multilingual-sets": lambda: (pool for pool in labelled_set_pools() if pool.language != "en"),
    }
