"""Training and comparing crawlers on recorded pages."""
