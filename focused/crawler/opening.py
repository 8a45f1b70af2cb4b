"""Opening a crawl. This is the one place that assembles it, for the spider, the add-on, replays and stored crawls."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from focused.base.errors import FocusedError
from focused.base.terminal import say
from focused.crawler.crawl import Crawl
from focused.crawler.options import Options
from focused.crawler.settings import CrawlSettings
from focused.crawler.topic_setup import EncoderChoice
from focused.links.model_files import Model, load_model
from focused.links.strategies import STRATEGIES
from focused.links.strategies.base import Strategy
from focused.links.strategies.baselines import BreadthFirst
from focused.links.strategies.loading import load_strategy
from focused.store.base import Store
from focused.store.folders import claim
from focused.store.formats import CURRENT, MetadataKey


class NewRun(NamedTuple):
    """A run that may download, and so must agree with what the store holds."""

    description: Mapping[str, Any]  # its arguments and settings, as they are stored
    where: Path | str | None  # its folder, the address of a shared crawl, or None for one in memory
    encoder: EncoderChoice
    notify: Callable[[str], None] = say


def with_strategy_for(options: Options, model: Model) -> Options:
    """The user's own classifier works as in the paper, unless they name a strategy. Refuse one that it cannot serve."""
    if not model.own:
        return options
    if "strategy" not in options.model_fields_set:
        return options.model_copy(update={"strategy": "paper"})
    if options.strategy == "two-attribute" or (model.own.reads_text and options.strategy not in ("paper", "adaptive")):
        raise FocusedError(f"The strategy {options.strategy} cannot use {options.model}: give paper or adaptive.")
    return options


def user_strategy(options: Options, named: Mapping[str, Any]) -> type[Strategy] | None:
    """Return the class of the crawl's strategy, if that is among the user's."""
    return load_strategy(options.strategy, named[options.strategy]) if options.strategy in named else None


def open_crawl(
    options: Options, store: Store, model: Model, settings: CrawlSettings, run: NewRun | None = None
) -> Crawl:
    """With a `run`, a resumed crawl keeps its topic, languages and encoder, and one with others is refused."""
    if run:
        fixed = claim(store.record, run.description, run.where)
        run.encoder.resume(fixed["encoder"])
        for line in run.encoder.notices(model):
            run.notify(line)
        if store.layout != CURRENT:
            run.notify(
                "An earlier release stored this crawl. Reading its pages again, this once; nothing is downloaded."
            )
        options, settings = options.resuming(fixed), replace(settings, embeddings=run.encoder.name)
    crawl = Crawl(options, store, model, settings)
    if run:
        store.record.set_metadata(MetadataKey.FLOOR, crawl.scheduler.drop_threshold)
    return crawl


def reopen(store: Store) -> Crawl:
    """Open a stored crawl as its latest run left it, to judge it again with no download.

    A folder names no code, so another strategy stands in for a user's own. It must not score the waiting links.
    """
    job = store.record.get_metadata(MetadataKey.JOB)
    options = Options.stored(job)
    settings = CrawlSettings(
        embeddings=job["encoder"],
        allow_private=job["allow_private"],
        max_depth=job.get("max_depth", 0),
        user_strategy=None if options.strategy in STRATEGIES else BreadthFirst,
    )
    return open_crawl(options, store, load_model(options.model), settings)
