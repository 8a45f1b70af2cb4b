"""Strategies: ways to order the frontier. Each is a subclass of `Strategy`."""

STRATEGIES = {
    "adaptive": "adaptive.Adaptive",
    "paper": "paper.Paper",
    "bfs": "baselines.BreadthFirst",
    "best-first": "baselines.BestFirst",
    "shark-search": "baselines.SharkSearch",
    "two-attribute": "paper.TwoAttribute",
    "ordinal": "distance.Ordinal",
    "ordinal-baseline": "distance.OrdinalBaseline",
    "distiller": "graph.Distiller",
    "distiller-hard": "graph.HardDistiller",
    "relatives": "graph.Relatives",
    "link-content": "graph.LinkContent",
    "ontology": "ontology.Ontology",
    "backlinks": "graph.Backlinks",
    "pagerank": "graph.PageRank",
    "context-graph": "distance.ContextGraph",
}
PROBABILISTIC = ("adaptive", "paper", "two-attribute")  # these use the link model, and score by log-probability
