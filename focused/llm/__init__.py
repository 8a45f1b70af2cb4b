"""Asking a language model about the topic, pages and links."""
