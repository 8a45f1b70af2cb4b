"""The type of the dicts that `focused.crawl` yields."""

from typing import Literal, TypedDict


class Attributes(TypedDict):
    """The four attributes of the link that led to a page, each from 0 to 1."""

    url_words: float
    anchor_text: float
    parent_page: float
    surrounding_text: float


class Item(TypedDict):
    """A page's row, unless an item pipeline has changed its fields. docs/reference.md says what each means."""

    url: str
    title: str
    relevant: bool
    relevance: float
    predicted: float
    attributes: Attributes
    anchor_text: str
    parent_url: str | None
    depth: int
    is_seed: bool
    fetched_at: str
    language: str | None
    published: str | None
    text: str
    kind: Literal["content", "list", "thin", "wall", "spam"]
    author: str | None
    modified: str | None
    license: str | None
    opt_outs: list[str]
    cut: list[str]
    judged_by: Literal["scorer", "llm", "user"]
    reason: str | None
    id: str
    content_hash: str
