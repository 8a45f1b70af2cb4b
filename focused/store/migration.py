"""All that is known of the formats of earlier releases. What they stored is converted when it is opened.

A store that is only read must not change, so it is converted in temporary tables, which SQLite looks in first.
After this, `focused.crawler.rereading` brings the pages' features up to date.
"""

import json
import sqlite3
from collections.abc import Callable, Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from focused.base.errors import FocusedError
from focused.base.files import unpack
from focused.extraction.language import shortest_code
from focused.extraction.site_boilerplate import SiteBoilerplate
from focused.frontier.base import Ending
from focused.relevance.labels import Label
from focused.store.base import FORMAT_VERSION, Record
from focused.store.formats import Layout, MetadataKey
from focused.store.items import item_of
from focused.store.pages import Page, RowState, Status, facts_of, page_from
from focused.store.rows import as_stored
from focused.store.schema import QUEUE_TABLES, TABLES, build_queues, version_of
from focused.text.encoders import MULTILINGUAL, STATIC

_WITH_PAGE = "page/"  # format 1 kept a body with its page; its key is this and the page's id
_EDITS = "edits_key"  # format 3 had no table of rows; this fact named a body with what the pipelines had changed
MARKS = "marks"  # formats 1 and 2 had no labels, and kept the user's marks in the metadata under this key
_LATER_COLUMNS = {"address": "TEXT", "pageless": "INTEGER"}
_PAGELESS = f"CASE WHEN ending != '{Ending.FETCHED}' THEN id + 1 END"

# Format 1 did not store its layout, so this must never change.
FORMAT_1 = Layout(
    evidence=(
        *(("order", "<f8"), ("forced", "<f8"), ("key", "<u4")),
        *(("attributes", "<f4", (4,)), ("meaning", "<f4", (2,)), ("definition", "<f4", (3,))),
        *((name, "<f4") for name in "parents parent_relevance best_parent share carried".split()),
        *(("groups", "<u4", (7,)), ("siblings", "<u4", (4,)), ("words", "<u4", (4,)), ("depth", "<u2")),
        *((name, "|u1") for name in "distance hops in_menu is_next is_listing is_seed excluded trap".split()),
        ("vector", "|i1", (128,)),
    ),
    numbers=(("occasion", "B"), ("relevance", "f"), ("excluded", "f"), ("key", "I")),
    arrays=(
        *(("folders", "<u4"), ("signals", "<f4"), ("vector", "<f2")),
        *(("words", "<u4"), ("links", "<u4"), ("sketch", "<u4")),
    ),
    signals=tuple(
        "body_meaning opening_meaning url_meaning links_meaning keyword_density opening_keywords url_keywords"
        " term_density opening_terms has_terms".split()
    ),
    reading=1,
)


def layout_in(stored: bytes | None) -> Layout:
    """Return the layout that a crawl in Redis has stored, or that of format 1 if it has none."""
    return Layout.stored(json.loads(stored)) if stored else FORMAT_1


def page_with_body(body_key: str) -> str | None:
    """Return the id of the page whose contents hold this body after the text, as in format 1, or None."""
    return body_key.removeprefix(_WITH_PAGE) if body_key.startswith(_WITH_PAGE) else None


def current_facts(page_id: int, facts: str) -> str:
    """Return a page's stored facts in the current format."""
    if '"body_key"' in facts and f'"{_EDITS}"' not in facts:
        return facts
    known = {"body_key": f"{_WITH_PAGE}{page_id}"} | json.loads(facts)
    if known.pop(_EDITS, "") and not known.get("edited"):
        known["edited"] = ["added fields"]  # they were not listed
    return json.dumps(known, separators=(",", ":"))


def row_of(page: Page, facts: str, body_of: Callable[[str], bytes]) -> bytes:
    """Return the row that an earlier format implied for a whole page with these stored facts."""
    row = item_of(page)
    if key := json.loads(facts).get(_EDITS):
        edits = unpack(body_of(key))
        if not edits:
            raise FocusedError("The item pipelines' edits to a page are missing: restore the files at FOCUSED_BODIES.")
        changed, removed = json.loads(edits)
        row = {name: value for name, value in (row | changed).items() if name not in removed}
    return as_stored(page, row)


def converted(metadata: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Label]]:
    """Return the metadata that is new or different in the current format, and the labels."""
    changed = {MARKS: None, MetadataKey.LAYOUT: metadata.get(MetadataKey.LAYOUT) or asdict(FORMAT_1)}
    if job := metadata.get(MetadataKey.JOB):
        language = shortest_code(job["language"])
        encoder = job.get("encoder", job["embeddings"] or (STATIC if language == "en" else MULTILINGUAL))
        implied = {"languages": ["any"], "names_strategy": job.get("strategy") != "adaptive"}
        changed[MetadataKey.JOB] = {**implied, **job, "language": language, "encoder": encoder or STATIC}
    return changed, {url: Label(verdict) for url, verdict in (metadata.get(MARKS) or {}).items()}


def upgrade_record(record: Record, metadata: Mapping[str, Any]) -> None:
    """Convert the labels and the job of a crawl from Redis. Doing it twice does no harm."""
    changed, labels = converted(metadata)
    record.label(labels)
    for key in changed.keys() - {MetadataKey.LAYOUT}:
        record.set_metadata(key, changed[key])


def formats_of(job: Mapping[str, Any], folder: Path) -> list[str]:
    """Return the optional results that a crawl writes. Early releases did not store them."""
    if "formats" in job:
        return list(job["formats"])
    return ["markdown"] if (folder / "markdown").is_dir() else []


def upgrade_file(db: sqlite3.Connection) -> None:
    """Convert a crawl's file, all or nothing."""
    _add_functions(db)
    with db:
        db.execute("BEGIN")
        for name in ("bodies", "labels", "rows"):
            db.execute(f"CREATE TABLE IF NOT EXISTS {name} {TABLES[name]}")
        if not _has_queues(db):
            for name in _missing_columns(db):
                db.execute(f"ALTER TABLE links ADD COLUMN {name} {_LATER_COLUMNS[name]}")
            build_queues(db)
        db.execute(f"INSERT OR IGNORE INTO bodies SELECT '{_WITH_PAGE}' || id, body FROM contents WHERE length(body)")
        db.execute("UPDATE contents SET body = x'' WHERE length(body)")
        db.execute(f"INSERT OR REPLACE INTO rows {_rows_of('main.pages')}")
        db.execute("UPDATE pages SET facts = current_facts(id, facts)")
        _convert_metadata(db)
        db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def view_as_current(db: sqlite3.Connection) -> None:
    """Make a crawl's file read as if it had been converted."""
    _add_functions(db)
    db.execute("CREATE TEMP TABLE memory (name TEXT PRIMARY KEY, value TEXT)")
    db.execute("INSERT INTO temp.memory SELECT * FROM main.memory")
    if version_of(db) < 3:
        _view_as_format_3(db)
    _convert_metadata(db)
    pages = "main.pages" if version_of(db) == 3 else "temp.final_pages"
    db.execute(f"CREATE TEMP VIEW rows AS {_rows_of(pages)}")
    db.execute(
        f"CREATE TEMP VIEW pages AS SELECT id, url, status, relevance, current_facts(id, facts) facts FROM {pages}"
    )
    db.commit()


def _view_as_format_3(db: sqlite3.Connection) -> None:
    db.execute(f"CREATE TEMP TABLE labels {TABLES['labels']}")
    db.execute("CREATE TEMP TABLE keys (key TEXT PRIMARY KEY, id INTEGER)")
    db.execute(f"INSERT INTO keys SELECT '{_WITH_PAGE}' || id, id FROM pages")
    own = " UNION ALL SELECT * FROM main.bodies" if version_of(db) > 1 else ""
    db.execute(f"CREATE TEMP VIEW bodies AS SELECT key, body FROM keys JOIN contents USING (id){own}")
    _view_pages_as_final(db)
    if not _has_queues(db):
        address = "NULL" if "address" in _missing_columns(db) else "address"
        columns = "id, url, anchor, parent_url, payload, evidence, score, attempts, ending, detail"
        db.execute(
            f"CREATE TEMP VIEW links AS SELECT {columns}, {address} address, {_PAGELESS} pageless FROM main.links"
        )
        db.execute("CREATE TEMP VIEW hot AS SELECT id, score FROM main.links WHERE ending IS NULL")
        for name in QUEUE_TABLES.keys() - {"hot"}:
            db.execute(f"CREATE TEMP TABLE {name} {QUEUE_TABLES[name]}")


def _view_pages_as_final(db: sqlite3.Connection) -> None:
    """Give every page a row, as formats 1 and 2 did whenever they wrote their results."""
    stored = db.execute("SELECT id, url, status, relevance, current_facts(id, facts) FROM main.pages ORDER BY id")
    pages, boilerplate = [page_from(*each) for each in stored], SiteBoilerplate()
    for page in pages:
        if page.status == Status.PAGE:
            boilerplate.add(page.url, page.edges)
    db.execute(f"CREATE TEMP TABLE final_pages {TABLES['pages']}")
    for page in pages:
        facts = facts_of(replace(page, row=RowState.SENT, boilerplate=boilerplate.keys_of(page.url, page.edges)))
        db.execute(
            "INSERT INTO final_pages VALUES (?, ?, ?, ?, ?)", (page.id, page.url, page.status, page.relevance, facts)
        )


def _add_functions(db: sqlite3.Connection) -> None:
    def row(page_id: int, url: str, status: str, relevance: float, facts: str, text: str, edits: bytes) -> bytes:
        return row_of(
            page_from(page_id, url, status, relevance, current_facts(page_id, facts), text), facts, lambda _: edits
        )

    db.create_function("current_facts", 2, current_facts, deterministic=True)
    db.create_function("row_of", 7, row, deterministic=True)


def _rows_of(pages: str) -> str:
    """Return the query for the rows that a table of pages in format 3 implies."""
    edits = f"(SELECT body FROM bodies WHERE key = json_extract(facts, '$.{_EDITS}'))"
    return (
        f"SELECT id, row_of(id, url, status, relevance, facts, text, {edits}) AS row"
        f" FROM {pages} JOIN contents USING (id) WHERE json_extract(facts, '$.row') = '{RowState.SENT}'"
        f" OR json_extract(facts, '$.{_EDITS}') IS NOT NULL"
    )


def _convert_metadata(db: sqlite3.Connection) -> None:
    changed, labels = converted({key: json.loads(value) for key, value in db.execute("SELECT * FROM memory")})
    db.executemany("INSERT OR REPLACE INTO memory VALUES (?, ?)", ((k, json.dumps(v)) for k, v in changed.items()))
    if labels:
        db.executemany("INSERT OR REPLACE INTO labels VALUES (?, ?, ?, ?)", ((url, *x) for url, x in labels.items()))


def _has_queues(db: sqlite3.Connection) -> bool:
    """Return whether the file has current queues. While it has format 1, its own release may change it without them."""
    return version_of(db) > 1 and db.execute("SELECT 1 FROM sqlite_master WHERE name = 'cold'").fetchone() is not None


def _missing_columns(db: sqlite3.Connection) -> list[str]:
    present = {column[1] for column in db.execute("PRAGMA main.table_info(links)")}
    return [name for name in _LATER_COLUMNS if name not in present]
