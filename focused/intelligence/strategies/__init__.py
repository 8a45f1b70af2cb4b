"""Strategies: ways to order the frontier. Each is a module with one subclass of `Strategy`."""

STRATEGIES = {
    "adaptive": "adaptive.Adaptive",
    "paper": "paper.Paper",
    "bfs": "bfs.BreadthFirst",
}
