"""Makes manifests from other descriptions of an API."""
