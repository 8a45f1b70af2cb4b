"""Downloaded bytes to page text and links with their context."""
