"""The store of a crawl on one machine."""
