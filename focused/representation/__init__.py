"""The topic, and pages and links as numbers that say how near to it they are."""
