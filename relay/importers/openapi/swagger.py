"""Swagger 2.0's parameters and servers, restated as OpenAPI 3 has them."""

from relay.importers.openapi.document import Json, mapping, sequence, truthy

_COLLECTIONS: dict[str, Json] = {
    "csv": {"explode": False},
    "multi": {"explode": True},
    "ssv": {"style": "spaceDelimited", "explode": False},
    "tsv": {"style": "tabDelimited", "explode": False},
    "pipes": {"style": "pipeDelimited", "explode": False},
}
_FORM, _MULTIPART = "application/x-www-form-urlencoded", "multipart/form-data"


def servers(root: Json) -> list[Json]:
    schemes = sequence(root.get("schemes")) or ["https"]
    scheme = "https" if "https" in schemes else schemes[0]
    path = "/" + str(root.get("basePath") or "").lstrip("/")
    if not root.get("host"):
        return [{"url": path}]
    if "://" in (host := str(root["host"]).rstrip("/")):
        return [{"url": host + path}]
    # Without `schemes`, the scheme is the one that the document came by.
    return [{"url": f"{f'{scheme}:' if root.get('schemes') else ''}//{host}{path}"}]


def upgraded(parameters: list[Json], own: Json, root: Json) -> tuple[list[Json], Json]:
    """The parameters outside the body, and the request body."""
    consumes = [str(t) for t in sequence(own.get("consumes") or root.get("consumes"))]
    others = [_parameter(p) for p in parameters if p.get("in") not in ("body", "formData")]
    if fields := [_parameter(p) for p in parameters if p.get("in") == "formData"]:
        has_file = any(field["schema"].get("type") == "file" for field in fields)
        only_multipart = _MULTIPART in consumes and _FORM not in consumes
        schema = {
            "properties": {str(field.get("name")): field["schema"] for field in fields},
            "required": [field.get("name") for field in fields if truthy(field.get("required"))],
        }
        content = {"schema": schema, "encoding": {str(f.get("name")): f for f in fields}}
        return others, {"content": {_MULTIPART if has_file or only_multipart else _FORM: content}}
    body = next((p for p in parameters if p.get("in") == "body"), None)
    if body is None:
        return others, {}
    media_types = consumes or ["application/json"]
    return others, {**body, "content": {t: {"schema": body.get("schema")} for t in media_types}}


def _parameter(parameter: Json) -> Json:
    schema = mapping(parameter.get("schema")) or {
        k: v for k, v in parameter.items() if k != "required"
    }
    is_list = schema.get("type") == "array" and parameter.get("in") in ("query", "formData")
    style = _COLLECTIONS.get(str(parameter.get("collectionFormat", "csv")), {}) if is_list else {}
    return {**parameter, "schema": schema, **style}
