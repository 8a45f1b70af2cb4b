"""The files that a crawl leaves, all derived from its state."""
