"""A backend turns a valid call into a request, and carries the request out."""
