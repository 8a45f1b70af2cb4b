"""The page judge, the link models and the strategies."""
