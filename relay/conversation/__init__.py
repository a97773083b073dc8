"""A conversation's messages, and the next step that follows from them."""
