"""Where seeds come from: the user's lists, and the search services."""
