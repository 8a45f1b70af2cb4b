"""One corpus from crawls: each page once, cut, chunked, and compared with an earlier export."""
