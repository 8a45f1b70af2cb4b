"""A crawl that workers share through Redis: its store, and what a worker does otherwise than a lone crawl."""
