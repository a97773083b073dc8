"""The backend for HTTP APIs."""
