"""Waiting links, host clocks and the scheduling rule."""
