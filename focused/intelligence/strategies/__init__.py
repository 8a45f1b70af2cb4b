"""Strategies: ways to order the frontier. Each is a module with a subclass of `Strategy`."""

STRATEGIES = {
    "adaptive": "adaptive.Adaptive",
    "paper": "paper.Paper",
    "bfs": "bfs.BreadthFirst",
    "best-first": "best_first.BestFirst",
    "shark-search": "shark_search.SharkSearch",
    "two-attribute": "two_attribute.TwoAttribute",
    "ordinal": "ordinal.Ordinal",
    "ordinal-baseline": "ordinal.OrdinalBaseline",
    "distiller": "distiller.Distiller",
    "distiller-hard": "distiller.HardDistiller",
    "relatives": "relatives.Relatives",
    "link-content": "link_content.LinkContent",
    "ontology": "ontology.Ontology",
    "backlinks": "backlinks.Backlinks",
    "pagerank": "pagerank.PageRank",
    "context-graph": "context_graph.ContextGraph",
}
PROBABILISTIC = ("adaptive", "paper", "two-attribute")  # these use the link model, and score by log-probability
