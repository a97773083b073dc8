"""From a Swagger 2.0 or OpenAPI 3 document to an ordinary manifest. Nothing here does I/O."""
