"""The user's item pipelines: which ones a run has, and whether they agree with the crawl's."""

import json
from dataclasses import replace
from typing import Any

from scrapy.settings import BaseSettings
from scrapy.utils.python import global_object_name

from focused.base.errors import FocusedError
from focused.runtime.defaults import COMPONENTS
from focused.store.base import Record
from focused.store.rows import Pipelines


def pipelines_in(settings: BaseSettings) -> dict[str, bool]:
    """Return the user's item pipelines in order, and whether each is switched on."""
    given = sorted(settings.getdict("ITEM_PIPELINES").items(), key=lambda pair: pair[1] or 0)
    named = {_name_of(pipeline): place is not None for pipeline, place in given}
    return {name: is_on for name, is_on in named.items() if name not in COMPONENTS["ITEM_PIPELINES"]}


def _name_of(component: Any) -> str:
    return component if isinstance(component, str) else global_object_name(component)


def adopt_pipelines(record: Record, given: dict[str, bool], *, may_download: bool) -> tuple[str, ...]:
    """Record a run's pipelines as the crawl's, and return them. Refuse to go on without one that it had."""
    stored = Pipelines.of(record)
    names = tuple(name for name, is_on in given.items() if is_on)
    missing = [name for name in stored.names if name not in given]
    if missing and (names or may_download):
        raise FocusedError(
            f"This crawl's rows pass the item pipeline {', '.join(missing)}: give it again, or go on without it"
            f" by -s 'ITEM_PIPELINES={json.dumps(dict.fromkeys(missing))}', which undoes its edits."
        )
    if not missing and names != stored.names:
        adopted = replace(stored, names=names) if names else Pipelines()
        adopted.save(record)
    return names
