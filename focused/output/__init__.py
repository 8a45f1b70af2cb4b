"""The files and pages that show a crawl, all derived from its state."""
