"""The features of the pools that the scorer is fitted on, and the backgrounds that they are measured against."""

import random
import sqlite3
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from hashlib import sha256
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed
from rich.console import Console
from rich.progress import track

from fitting.cache import cache_folder, cached, code_checksum
from fitting.frames import FRAMES, filled
from fitting.manifest import SEED
from fitting.page_index import open_index
from fitting.pools import Pool, PoolPlan, listed_document, pool_of
from focused.base.arrays import Floats
from focused.links.attributes import FeatureExtractor, LinkFeatureExtractor
from focused.relevance.features import EncoderUse
from focused.relevance.page_text import opening_of
from focused.relevance.weights import Background, Recipe, Weights
from focused.text.encoders import DIMENSIONS, ENGLISH, MULTILINGUAL, load_embeddings
from focused.topic.builder import TopicBuilder

BACKGROUND_PAGES = {Recipe.STATIC: 3_600, Recipe.SENTENCE: 3_600, Recipe.MULTILINGUAL: 1_200}
ENGLISH_FOR_MULTILINGUAL = 5  # of each set's topics with strays, since that encoder is slow
IN_SENTENCES = 1 / 6  # the share of the topics with strays that are put into a sentence

Backgrounds = Mapping[str, Background]


@cache
def remember_encodings(name: str, folder: Path) -> None:
    """Keep what an encoder makes of each text in a file, for later runs."""
    encoder, db = load_embeddings(name).encoder, sqlite3.connect(folder / "encodings.sqlite", 60, isolation_level=None)
    db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF")
    db.execute("CREATE TABLE IF NOT EXISTS known (name, text, vector, PRIMARY KEY (name, text))")
    encode = encoder.encode

    def remembered(text: str) -> Floats:
        if row := db.execute("SELECT vector FROM known WHERE name = ? AND text = ?", (name, text)).fetchone():
            return np.frombuffer(row[0], np.float32)
        db.execute("INSERT OR IGNORE INTO known VALUES (?, ?, ?)", (name, text, (vector := encode(text)).tobytes()))
        return vector

    encoder.encode = remembered


def _extractor_for(
    phrase: str, language: str, senses: Sequence[str] | None, name: str, backgrounds: Backgrounds
) -> FeatureExtractor:
    embeddings = load_embeddings(name)
    topics = TopicBuilder(phrase, language, embeddings.words)
    topic = topics.topic(topics.choose_senses([]) if senses is None else senses)
    weights = Weights(alone={}, context={}, exclusion=None, backgrounds=backgrounds)
    return FeatureExtractor(LinkFeatureExtractor(topic, embeddings.words, words=30_000), embeddings, weights)


def background_of(plans: Sequence[PoolPlan], recipe: Recipe) -> Background | None:
    """Return the background of the pages of the topics with strays, or None if those are too few."""
    plans = [plan for plan in plans if plan.topic.takes_strays]
    pages = list(dict.fromkeys((plan.labelled, name) for plan in plans for name in plan.topic.pages))
    if len(pages) < BACKGROUND_PAGES[recipe]:
        return None
    documents = [listed_document(*page) for page in random.Random(SEED).sample(pages, BACKGROUND_PAGES[recipe])]
    if recipe == Recipe.STATIC:
        nothing = Background(np.zeros(DIMENSIONS), np.eye(DIMENSIONS))
        extractor = _extractor_for(plans[0].topic.topic, "en", None, recipe, {recipe: nothing})
        vectors = [extractor.extract(document, EncoderUse.EVERY_PAGE)[0].vector for document in documents]
        return Background.of(np.array(vectors, np.float32))
    name = ENGLISH if recipe == Recipe.SENTENCE else MULTILINGUAL
    remember_encodings(name, cache_folder(plans[0].labelled))
    encode = load_embeddings(name).encoder.encode
    return Background.of(np.array([encode(opening_of(page.title, page.judged_text)) for page in documents]))


def _with_features(plan: PoolPlan, name: str, backgrounds: Backgrounds) -> Pool:
    """Return the pool with its pages' features. Pages that no crawl has fetched each get a key."""
    remember_encodings(name, cache_folder(plan.labelled))
    pool, draw = pool_of(plan), random.Random(f"{SEED} {plan.topic.topic}")
    if plan.topic.takes_strays and pool.is_fitted and draw.random() < IN_SENTENCES:
        pool.topic = filled(draw.choice(FRAMES), draw).format(pool.topic)
    extractor = _extractor_for(pool.topic, pool.language, pool.senses, name, backgrounds)
    pages = [extractor.extract(document, EncoderUse.EVERY_PAGE)[0] for document in pool.documents]
    if pool.senses is None:
        pages = [replace(page, key=number, prefixes=page.prefixes[:0]) for number, page in enumerate(pages, 1)]
    return replace(pool, pages=pages, documents=[])


def _cached_pool(plan: PoolPlan, name: str, backgrounds: Backgrounds) -> Pool:
    means = sha256(b"".join(background.mean.tobytes() for background in backgrounds.values())).hexdigest()
    key = plan, name, means, code_checksum()
    return cached(cache_folder(plan.labelled) / "features", key, lambda: _with_features(plan, name, backgrounds))


def _multilingual_plans(plans: Sequence[PoolPlan]) -> list[PoolPlan]:
    """Return the plans in other languages. If there are any, a few English ones of each set join them."""
    chosen = [plan for plan in plans if plan.topic.language != "en"]
    if not chosen:
        return []
    taken: Counter[str] = Counter()
    for plan in plans:
        if plan.topic.takes_strays and plan.topic.language == "en" and not plan.topic.held_out:
            taken[plan.labelled.name] += 1
            if taken[plan.labelled.name] <= ENGLISH_FOR_MULTILINGUAL:
                chosen.append(plan)
    return chosen


def load_pools(plans: Sequence[PoolPlan], backgrounds: Backgrounds) -> tuple[list[Pool], list[Pool]]:
    """Return the English encoder's pools and the multilingual one's, with their features."""
    for labelled in dict.fromkeys(plan.labelled for plan in plans):
        open_index(labelled)  # so that the processes do not each build it

    def pools(name: str, chosen: Sequence[PoolPlan]) -> list[Pool]:
        if not chosen:
            return []
        load_embeddings(name)  # so that they do not each download it
        tasks = (delayed(_cached_pool)(plan, name, backgrounds) for plan in chosen)
        made = Parallel(-1, return_as="generator")(tasks)
        return [pool for pool in track(made, "Reading pages", len(chosen), console=Console(stderr=True)) if pool.pages]

    english = [plan for plan in plans if plan.topic.language == "en"]
    return pools(ENGLISH, english), pools(MULTILINGUAL, _multilingual_plans(plans))
