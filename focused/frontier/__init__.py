"""Waiting links, host clocks and the crawl's durable record."""
