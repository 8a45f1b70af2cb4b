"""Whether a downloaded page is on topic: its features, the scorer, and the correction by labels."""
