"""From a leased link to its response: the handler, robots.txt, retries, redirects and rendering."""
