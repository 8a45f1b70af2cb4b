"""When, and whether, a host may be asked."""
