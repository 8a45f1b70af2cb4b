"""All that is known of the formats of earlier releases. What they stored is converted when it is opened.

A store that is only read must not change, so it is converted in temporary tables, which SQLite looks in first.
After this, `focused.crawler.rereading` brings the pages' features up to date.
"""

import json
import sqlite3
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from focused.extraction.language import shortest_code
from focused.frontier.base import Ending
from focused.relevance.labels import Label
from focused.store.base import FORMAT_VERSION, Record
from focused.store.formats import Layout, MetadataKey
from focused.store.pages import WITH_PAGE
from focused.store.schema import QUEUE_TABLES, TABLES, build_queues, version_of
from focused.text.encoders import MULTILINGUAL, STATIC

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


def converted(metadata: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Label]]:
    """Return the metadata that is new or different in the current format, and the labels."""
    changed = {MARKS: None, MetadataKey.LAYOUT: metadata.get(MetadataKey.LAYOUT) or asdict(FORMAT_1)}
    if job := metadata.get(MetadataKey.JOB):
        language = shortest_code(job["language"])
        encoder = job.get("encoder", job["embeddings"] or (STATIC if language == "en" else MULTILINGUAL))
        changed[MetadataKey.JOB] = {"languages": ["any"], **job, "language": language, "encoder": encoder or STATIC}
    return changed, {url: Label(verdict) for url, verdict in (metadata.get(MARKS) or {}).items()}


def upgrade_record(record: Record, metadata: Mapping[str, Any]) -> None:
    """Convert the labels and the job of a crawl in Redis. Doing it twice does no harm."""
    changed, labels = converted(metadata)
    record.label(labels)
    for key in changed.keys() - {MetadataKey.LAYOUT}:
        record.set_metadata(key, changed[key])


def upgrade_file(db: sqlite3.Connection) -> None:
    """Convert a crawl's file, all or nothing."""
    with db:
        db.execute("BEGIN")
        for name in ("bodies", "labels"):
            db.execute(f"CREATE TABLE IF NOT EXISTS {name} {TABLES[name]}")
        if not _has_queues(db):
            for name in _missing_columns(db):
                db.execute(f"ALTER TABLE links ADD COLUMN {name} {_LATER_COLUMNS[name]}")
            build_queues(db)
        db.execute(f"INSERT OR IGNORE INTO bodies SELECT '{WITH_PAGE}' || id, body FROM contents WHERE length(body)")
        db.execute("UPDATE contents SET body = x'' WHERE length(body)")
        _convert_metadata(db)
        db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def view_as_current(db: sqlite3.Connection) -> None:
    """Make a crawl's file read as if it had been converted."""
    db.execute("CREATE TEMP TABLE memory (name TEXT PRIMARY KEY, value TEXT)")
    db.execute("INSERT INTO temp.memory SELECT * FROM main.memory")
    db.execute(f"CREATE TEMP TABLE labels {TABLES['labels']}")
    _convert_metadata(db)
    db.execute("CREATE TEMP TABLE keys (key TEXT PRIMARY KEY, id INTEGER)")
    db.execute(f"INSERT INTO keys SELECT '{WITH_PAGE}' || id, id FROM pages")
    own = " UNION ALL SELECT * FROM main.bodies" if version_of(db) > 1 else ""
    db.execute(f"CREATE TEMP VIEW bodies AS SELECT key, body FROM keys JOIN contents USING (id){own}")
    if not _has_queues(db):
        address = "NULL" if "address" in _missing_columns(db) else "address"
        columns = "id, url, anchor, parent_url, payload, evidence, score, attempts, ending, detail"
        db.execute(
            f"CREATE TEMP VIEW links AS SELECT {columns}, {address} address, {_PAGELESS} pageless FROM main.links"
        )
        db.execute("CREATE TEMP VIEW hot AS SELECT id, score FROM main.links WHERE ending IS NULL")
        for name in QUEUE_TABLES.keys() - {"hot"}:
            db.execute(f"CREATE TEMP TABLE {name} {QUEUE_TABLES[name]}")
    db.commit()


def _convert_metadata(db: sqlite3.Connection) -> None:
    changed, labels = converted({key: json.loads(value) for key, value in db.execute("SELECT * FROM memory")})
    db.executemany("INSERT OR REPLACE INTO memory VALUES (?, ?)", ((k, json.dumps(v)) for k, v in changed.items()))
    db.executemany("INSERT OR REPLACE INTO labels VALUES (?, ?, ?, ?)", ((url, *x) for url, x in labels.items()))


def _has_queues(db: sqlite3.Connection) -> bool:
    """While a file has format 1, the release that made it may change it, and knows nothing of any queues."""
    return version_of(db) > 1 and db.execute("SELECT 1 FROM sqlite_master WHERE name = 'cold'").fetchone() is not None


def _missing_columns(db: sqlite3.Connection) -> list[str]:
    present = {column[1] for column in db.execute("PRAGMA main.table_info(links)")}
    return [name for name in _LATER_COLUMNS if name not in present]
