"""The features of the pools that the scorer is fitted on, and the folder that keeps them between runs."""

import pickle
import random
import sqlite3
from dataclasses import replace
from functools import cache, partial

import numpy as np
from joblib import Parallel, delayed

from focused.links.attributes import FeatureExtractor, LinkFeatureExtractor
from focused.relevance.features import ALL_PAGES
from focused.relevance.page_text import opening_of
from focused.relevance.weights import Background, Recipe, Weights
from focused.text.encoders import DIMENSIONS, ENGLISH, MULTILINGUAL, load_embeddings
from focused.topic.builder import TopicBuilder
from scripts.manuals import open_manuals
from scripts.scorer_pools import MANY, many_pools, sources

BACKGROUND_PAGES = 1_200


@cache
def remember_encodings(name, work):
    """Keep what an encoder makes of each text in a file, for later runs."""
    encoder, db = load_embeddings(name).encoder, sqlite3.connect(work / "encodings.sqlite", 60, isolation_level=None)
    db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF")
    db.execute("CREATE TABLE IF NOT EXISTS known (name, text, vector, PRIMARY KEY (name, text))")
    encode = encoder.encode

    def remembered(text):
        if row := db.execute("SELECT vector FROM known WHERE name = ? AND text = ?", (name, text)).fetchone():
            return np.frombuffer(row[0], np.float32)
        db.execute("INSERT OR IGNORE INTO known VALUES (?, ?, ?)", (name, text, (vector := encode(text)).tobytes()))
        return vector

    encoder.encode = remembered


def kept_in(path, make):
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(pickle.dumps(make()))
    return pickle.loads(path.read_bytes())


def reader_for(pool, name, backgrounds):
    embeddings = load_embeddings(name)
    topics = TopicBuilder(pool.topic, pool.language, embeddings.words)
    topic = topics.topic(topics.choose_senses([]) if pool.senses is None else pool.senses)
    weights = Weights(alone={}, context={}, exclusion=None, backgrounds=backgrounds)
    return FeatureExtractor(
        LinkFeatureExtractor(topic, embeddings.words, words=30_000), embeddings, weights, encoded=ALL_PAGES
    )


def background_of(recipe):
    pools = list(many_pools(dict.fromkeys(MANY, 5) if recipe == Recipe.MULTILINGUAL else MANY))
    documents = list({id(document): document for pool in pools for document in pool.documents}.values())
    documents = random.Random(0).sample(documents, BACKGROUND_PAGES * (1 if recipe == Recipe.MULTILINGUAL else 3))
    if recipe == Recipe.STATIC:
        nothing = Background(np.zeros(DIMENSIONS), np.eye(DIMENSIONS))
        reader = reader_for(pools[1], recipe, {recipe: nothing})
        return Background.of(np.array([reader.extract(document)[0].vector for document in documents], np.float32))
    encode = load_embeddings(ENGLISH if recipe == Recipe.SENTENCE else MULTILINGUAL).encoder.encode
    return Background.of(np.array([encode(opening_of(page.title, page.judged_text)) for page in documents]))


def with_pages(pool, name, backgrounds):
    """Return the pool with its pages' features. Pages with no URL of their own each get a key."""
    reader = reader_for(pool, name, backgrounds)
    pages = [reader.extract(document)[0] for document in pool.documents]
    if pool.senses is None:
        pages = [replace(page, key=number, prefixes=page.prefixes[:0]) for number, page in enumerate(pages, 1)]
    return replace(pool, pages=pages, documents=[document.title for document in pool.documents])


def _pools_of(work, part, backgrounds):
    name = MULTILINGUAL if part.startswith("multilingual") else ENGLISH
    remember_encodings(name, work)
    pools = kept_in(work / "pools" / part, lambda: list(sources(work)[part]()))
    return [with_pages(pool, name, backgrounds) for pool in pools if pool.documents]


def load_pools(work):
    """Return the English encoder's pools, the multilingual one's, and the backgrounds."""
    work.mkdir(exist_ok=True)
    open_manuals(work)
    backgrounds = {}
    for recipe in (Recipe.STATIC, Recipe.SENTENCE, Recipe.MULTILINGUAL):
        backgrounds[recipe] = kept_in(work / f"background-{recipe}", partial(background_of, recipe))
    parts = {part: (work / "features" / part, partial(_pools_of, work, part, backgrounds)) for part in sources(work)}
    Parallel(-1)(delayed(kept_in)(path, make) for path, make in parts.values() if not path.exists())
    english, multilingual = [], []
    for part, (path, make) in parts.items():
        (multilingual if part.startswith("multilingual") else english).extend(kept_in(path, make))
    return english, multilingual, backgrounds
