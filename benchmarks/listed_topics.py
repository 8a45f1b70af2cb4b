"""The topics of the test bed's sets of texts: for each a list of relevant pages, near misses and others.

A page's name is its number in its set. The topic phrases in this file are model-written.
"""

import json
import random
import re
import tomllib
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from benchmarks.testbed import TESTBED
from fitting.labelled_sets import FOLDS, Topic
from focused.extraction.strings import document_of
from focused.relevance.page_text import opening_of
from focused.text.encoders import ENGLISH, load_embeddings

MANY = {"vital": 110, "openstax": 80, "stackexchange": 110, "congress": 70, "debtags": 50}
ARTICLES, LEAST_CATEGORY = 150, 15
NEAREST, FURTHER = 30, slice(150, 350, 20)  # ranks of the articles in a narrow topic's pool
NEGATED = 30  # topics of each set
_PLAIN_NAME = re.compile(r"(?!.*([Bb]asics|[Oo]ther|General))\w+( \w+)?")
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
RESTRICTED = ("reuters", "masakhanews", "gnad")  # by their terms; the English weights lose nothing without them
REVIEWS = {
    "Nagtegaal_2019": "nudging healthcare professionals towards evidence-based medicine",
    "Kitchenham_2010": "systematic literature reviews in software engineering",
}


def _topic(phrase, labels, **more):
    """Return the topic with these labels by page number. None counts neither way."""
    relevant = [str(number) for number, label in labels.items() if label]
    unlabelled = [str(number) for number, label in labels.items() if label is None]
    return Topic(topic=phrase, pages=list(map(str, labels)), relevant=relevant, unlabelled=unlabelled, **more)


def category_topics(name, fold):
    """Yield the topics of one of many.py's sets. Those that many.py itself scores come again, held out."""
    import many

    pages = many.load(name)
    numbered = [page | {"title": number} for number, page in enumerate(pages)]  # many.pools keeps only title and text
    for kind, count in (("category", MANY[name]), ("many.py", many.TOPICS[name])):
        for pool in many.pools(name, numbered, count):
            labels = {page["title"]: page["relevant"] for page in pool["pages"]}
            yield _topic(pool["topic"], labels, kind=kind, fold=fold, takes_strays=True, held_out=kind == "many.py")
    if name in ("vital", "openstax"):
        yield from negated_topics(pages, fold)
    if name == "vital":
        yield from article_topics(pages, fold)
        yield from narrow_article_topics(pages)


def article_topics(pages, fold):
    """Yield topics that are one thing, which categories seldom are: an article's title, among those of its category.

    Whether another article that names the thing is about it is not known, so it counts neither way.
    """
    draw, categories = random.Random(0), defaultdict(list)
    for number, page in enumerate(pages):
        categories[page["labels"][0]].append(number)
    large = [members for _, members in sorted(categories.items()) if len(members) >= LEAST_CATEGORY]
    for place in range(ARTICLES):
        members = large[place % len(large)]
        own, *others = draw.sample(members, min(len(members), 2 * LEAST_CATEGORY))
        phrase = pages[own]["title"].partition(" (")[0]
        texts = {number: f"{pages[number]['title']} {pages[number]['text']}".lower() for number in others}
        labels = {number: None if phrase.lower() in text else False for number, text in texts.items()}
        yield _topic(phrase, {own: True} | labels, kind="articles", fold=fold)


def narrow_article_topics(pages):
    """Yield each topic of articles.toml with the articles that a crawl might fetch: the nearest, and a few others."""
    encode = load_embeddings(ENGLISH).encoder.encode
    numbers = list({page["title"]: number for number, page in enumerate(pages)}.values())
    documents = (document_of(f"{pages[number]['title']}\n\n{pages[number]['text']}".strip()) for number in numbers)
    vectors = np.array([encode(opening_of(page.title, page.judged_text)) for page in documents])
    topics = tomllib.loads(Path(__file__).with_name("articles.toml").read_text())
    for place, (phrase, (on, *either)) in enumerate(topics.items()):
        ranked = [numbers[rank] for rank in np.argsort(-(vectors @ encode(phrase)))]
        labels = {number: _label(pages[number]["title"], on, either) for number in ranked[:NEAREST] + ranked[FURTHER]}
        yield _topic(phrase, labels, kind="narrow articles", fold=place % FOLDS)


def _label(title, on, either):
    if re.match(on, title):
        return True
    return None if any(re.match(pattern, title) for pattern in either) else False


def negated_topics(pages, fold):
    """Yield topics for a category without one of its parts. Half of the other pages are of that part."""
    draw, parts = random.Random(0), defaultdict(lambda: defaultdict(list))
    for number, page in enumerate(pages):
        whole, _, part = page["labels"][0].rpartition("/")
        parts[whole][part].append(number)
    pairs = [
        (whole, part)
        for whole in sorted(parts)
        for part, own in sorted(parts[whole].items())
        if whole and len(parts[whole]) > 2 and len(own) >= 12 and _PLAIN_NAME.fullmatch(part)
    ]
    for whole, part in draw.sample(pairs, min(len(pairs), NEGATED)):
        good = [number for other, own in parts[whole].items() if other != part for number in own]
        good, excluded = (draw.sample(own, min(len(own), 25)) for own in (good, parts[whole][part]))
        others = [n for n in draw.sample(range(len(pages)), 25) if not pages[n]["labels"][0].startswith(whole)]
        phrase = draw.choice(NEGATIONS[:2]).format(whole.rpartition("/")[2], part).lower()
        labels = dict.fromkeys(good, True) | dict.fromkeys(excluded + others, False)
        yield _topic(phrase, labels, kind="negated category", fold=fold)


def verdict_topics(name, fold):
    """Yield the topics of verdicts.py on one set, and more of their kinds."""
    import verdicts

    numbers = {id(page): number for number, page in enumerate(verdicts.load(name))}
    own = json.loads((TESTBED / "verdicts.json").read_text())
    for topic in [*own, *(topic | {"kind": f"more {topic['kind']}"} for topic in _more_topics(own))]:
        if topic["set"] == name:
            labels = {numbers[id(page)]: label for page, label in verdicts.sample(topic)}
            language = topic.get("language", "en")
            is_held_out = language == "en" and name in RESTRICTED
            yield _topic(topic["topic"], labels, kind=topic["kind"], fold=fold, language=language, held_out=is_held_out)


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
