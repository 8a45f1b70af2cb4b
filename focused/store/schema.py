"""The tables of a crawl's SQLite file. The queues say which links wait, so that opening it need not read them all."""

import json
import sqlite3
from dataclasses import asdict

from focused.base.limits import HOT_LINKS
from focused.extraction.urls import host_of, operator_of, site_of
from focused.frontier.base import Ending
from focused.store.base import FORMAT_VERSION
from focused.store.formats import Layout, MetadataKey
from focused.store.pages import Status

# `evidence` is a link's record, and `pageless` numbers the links that ended without a page, in that order.
TABLES = {
    "memory": "(name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID",  # the metadata
    "counters": "(name TEXT PRIMARY KEY, value INTEGER NOT NULL) WITHOUT ROWID",
    "pauses": "(host TEXT PRIMARY KEY, until REAL NOT NULL) WITHOUT ROWID",
    "links": """(id INTEGER PRIMARY KEY, url TEXT NOT NULL, anchor TEXT NOT NULL, parent_url TEXT, payload TEXT,
        evidence BLOB NOT NULL, score REAL NOT NULL, attempts INTEGER NOT NULL DEFAULT 0,
        ending TEXT, detail TEXT NOT NULL DEFAULT '', address TEXT, pageless INTEGER)""",
    "lessons": "(id INTEGER PRIMARY KEY, lesson BLOB NOT NULL)",  # the training examples
    "pages": """(id INTEGER PRIMARY KEY, url TEXT NOT NULL, status TEXT NOT NULL, relevance REAL NOT NULL,
        facts TEXT NOT NULL)""",
    "contents": "(id INTEGER PRIMARY KEY, text TEXT NOT NULL, headers TEXT NOT NULL, body BLOB NOT NULL)",
    "rows": "(id INTEGER PRIMARY KEY, row BLOB NOT NULL)",  # as the item pipelines have left them
    "bodies": "(key TEXT PRIMARY KEY, body BLOB NOT NULL)",
    "labels": "(url TEXT NOT NULL, verdict INTEGER, source TEXT NOT NULL, reason TEXT, PRIMARY KEY (source, url))",
}
QUEUE_TABLES = {
    "hot": "(id INTEGER PRIMARY KEY, score REAL NOT NULL)",  # the waiting links that a running crawl has in memory
    "cold": "(id INTEGER PRIMARY KEY, host TEXT NOT NULL, score REAL NOT NULL)",  # the others
    "floors": "(floor REAL PRIMARY KEY, above INTEGER NOT NULL) WITHOUT ROWID",  # counts of cold links
    "hosts": """(name TEXT PRIMARY KEY, site TEXT NOT NULL, operator TEXT NOT NULL,
        pages INTEGER NOT NULL DEFAULT 0, best_cold REAL NOT NULL DEFAULT -9e999) WITHOUT ROWID""",
}
_FILLING = f"""
CREATE INDEX cold_by_host ON cold (host, score);
CREATE INDEX IF NOT EXISTS links_by_url ON links (url);
CREATE INDEX IF NOT EXISTS pageless_links ON links (pageless) WHERE pageless IS NOT NULL;
UPDATE links SET pageless = id + 1 WHERE ending != '{Ending.FETCHED}';
INSERT INTO hot SELECT id, score FROM links WHERE ending IS NULL ORDER BY score DESC LIMIT {HOT_LINKS};
INSERT INTO cold SELECT id, host_of(url), score FROM links WHERE ending IS NULL AND id NOT IN (SELECT id FROM hot);
INSERT INTO floors SELECT -9e999, count(*) FROM cold;
INSERT INTO hosts SELECT host, site_of(host), operator_of(host), sum(pages), max(score) FROM (
    SELECT host, 0 AS pages, score FROM cold
    UNION ALL SELECT host_of(url), 1, -9e999 FROM pages WHERE status != '{Status.REPLACED}') GROUP BY host
"""


def build_queues(db: sqlite3.Connection) -> None:
    """Make them anew from the links and pages, within a transaction."""
    for function in (host_of, site_of, operator_of):
        db.create_function(function.__name__, 1, function, deterministic=True)
    for name, columns in QUEUE_TABLES.items():
        db.execute(f"DROP TABLE IF EXISTS {name}")
        db.execute(f"CREATE TABLE {name} {columns}")
    for statement in _FILLING.split(";"):
        db.execute(statement)


def owners_of(host: str) -> tuple[str, str, str]:
    """Return the first columns of a host's row."""
    return host, site_of(host), operator_of(host)


def version_of(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def stamp(db: sqlite3.Connection, layout: Layout) -> None:
    """Say, within a transaction, that the file has the current format and this layout."""
    db.execute("INSERT OR REPLACE INTO memory VALUES (?, ?)", (MetadataKey.LAYOUT, json.dumps(asdict(layout))))
    db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
