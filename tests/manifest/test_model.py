import json

import jsonschema_rs

from relay.manifest import model
from tests.support import ROOT

SCHEMA = json.loads((ROOT / "schemas/manifest.schema.json").read_text())


def test_the_schema_and_the_models_have_the_same_fields():
    jsonschema_rs.meta.validate(SCHEMA)
    for name, part in {"manifest": SCHEMA, **SCHEMA["$defs"]}.items():
        if "properties" in part:
            fields = getattr(model, name[0].upper() + name[1:]).model_fields
            known = {field.alias or key for key, field in fields.items()}
            assert known == part["properties"].keys() - {"$schema"}
            assert all("description" in p or "$ref" in p for p in part["properties"].values())
