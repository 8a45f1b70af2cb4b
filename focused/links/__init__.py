"""Predicting a link's relevance before it is fetched: its attributes, the classifiers and the strategies."""
