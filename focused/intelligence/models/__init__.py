"""Link models: how they are fitted, stored and applied."""
