openapi: 3.1.0
info: {title: Shelf}
servers: [{url: "https://example.com"}]
paths:
  /a:
    get: &read
      parameters:
        - {name: on, in: query, schema: {type: [string, "null"], enum: [no, 2020-01-01, 1e3], const: no}}
      responses: {200: {description: Yes}}
    head: {<<: *read, operationId: look}
