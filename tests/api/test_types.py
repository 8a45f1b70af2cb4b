"""The signatures and the type of an item, which repeat the option models and the fields of a row."""

from inspect import Parameter, signature
from typing import get_args, get_type_hints

import pytest
from pydantic import TypeAdapter

import focused
from focused.api.item import Attributes
from focused.corpus.options import ExportOptions
from focused.crawler.options import JUDGING_ARGUMENTS, Options
from focused.extraction.document import Kind
from focused.links.records import ATTRIBUTES
from focused.relevance.labels import Source
from focused.store.items import FIELDS


@pytest.mark.parametrize(
    ("function", "options", "others"),
    [
        (focused.crawl, Options.model_fields, ["folder", "settings"]),
        (focused.export, ExportOptions.model_fields, ["folders", "output", "embeddings"]),
        (focused.Judge, JUDGING_ARGUMENTS, ["embeddings"]),
    ],
)
def test_a_signature_names_every_option_and_no_other(function, options, others):
    parameters = signature(function).parameters.values()
    assert {each.name for each in parameters if each.kind != Parameter.VAR_KEYWORD} == {*options, *others}


@pytest.mark.parametrize(
    ("function", "model", "name"),
    [
        (focused.crawl, Options, "keep"),
        (focused.crawl, Options, "opted_out"),
        (focused.crawl, Options, "refresh"),
        (focused.export, ExportOptions, "text"),
    ],
)
def test_a_keyword_offers_the_choices_of_its_option(function, model, name):
    assert signature(function).parameters[name].annotation == model.model_fields[name].annotation | None


def test_the_type_of_an_item_has_the_fields_and_choices_of_a_row():
    hints = get_type_hints(focused.Item)
    assert tuple(hints) == FIELDS
    assert tuple(get_type_hints(Attributes)) == ATTRIBUTES
    assert set(get_args(hints["kind"])) == set(Kind)
    assert set(get_args(hints["judged_by"])) == set(Source) - {Source.LLM_ON_LINK}


def test_a_crawls_items_have_the_declared_types(web, tmp_path):
    settings = {"DOWNLOAD_DELAY": 0, "FOCUSED_EMBEDDINGS": "static"}
    items = list(focused.crawl("birds", seeds=web.add_site("a.test", 2)[0], folder=tmp_path, settings=settings))
    assert [tuple(item) for item in items] == [FIELDS, FIELDS]
    for name, hint in get_type_hints(focused.Item).items():
        declared = TypeAdapter(dict[str, float] if hint is Attributes else hint)
        for item in items:
            declared.validate_python(item[name], strict=True)
