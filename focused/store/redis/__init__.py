"""The store of a crawl that workers share. It holds JSON and plain arrays; nothing is pickled."""
