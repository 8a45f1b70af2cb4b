"""A crawl's frontier, record and bodies, kept in SQLite or Redis."""
