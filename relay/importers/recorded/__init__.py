"""Makes a manifest from recorded requests: curl commands, a Postman collection or a HAR file."""
