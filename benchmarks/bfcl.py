"""BFCL's items as manifests and cases."""

import json
import random
from collections.abc import Iterator
from itertools import islice, product
from pathlib import Path
from typing import Any

from relay.evaluation.cases import Case, Expected

SETS = ("simple_python", "multiple", "parallel", "irrelevance")
TYPES = {"dict": "object", "float": "number", "tuple": "array", "any": None}
# Of each set, in a seeded order. Prompts are tuned on `dev` alone.
SPLITS = {"dev": slice(0, 10), "test": slice(10, 60)}


def items(data: Path, split: str) -> list[dict[str, Any]]:
    """The four sets take turns, so the first part of a run is a fair sample."""
    chosen = []
    for name in SETS:
        rows = rows_of(data / f"bfcl/BFCL_v4_{name}.json")
        answers = data / f"bfcl/possible_answer/BFCL_v4_{name}.json"
        truths = (
            [row["ground_truth"] for row in rows_of(answers)]
            if answers.exists()
            else [[]] * len(rows)
        )
        own = [
            {**row, "set": name, "truth": truth} for row, truth in zip(rows, truths, strict=True)
        ]
        chosen.append(random.Random(0).sample(own, len(own))[SPLITS[split]])
    return [item for turn in zip(*chosen, strict=True) for item in turn]


def rows_of(path: Path) -> list[Any]:
    return list(map(json.loads, path.read_text("utf-8").splitlines()))


def plain(name: str) -> str:
    """A tool's name cannot hold a dot, so neither side's does."""
    return name.replace(".", "_")


def functions(item: dict[str, Any]) -> list[dict[str, Any]]:
    return [{**one, "parameters": json_schema(one["parameters"])} for one in item["function"]]


def plugin(item: dict[str, Any]) -> dict[str, Any]:
    commands = [command(**function) for function in functions(item)]
    return {"name": "api", "apiURL": "https://api.example", "commands": commands}


def case(item: dict[str, Any]) -> Case:
    calls: list[str | Expected] = [
        Expected(
            command=f"api {plain(name)}",
            arguments={
                key: list(accepted(values)) for key, values in arguments.items() if values != [""]
            },
            optional=[key for key, values in arguments.items() if "" in values and values != [""]],
        )
        for call in item["truth"]
        for name, arguments in call.items()
    ]
    return Case(ask=item["question"][0][-1]["content"], calls=calls, plugins=[plugin(item)])


def accepted(values: list[Any]) -> Iterator[Any]:
    """Within an object, each key has its own list of accepted values."""
    for value in values:
        if isinstance(value, dict):
            choices = (list(accepted(v)) if isinstance(v, list) else [v] for v in value.values())
            for picked in islice(product(*choices), 1000):
                yield {key: one for key, one in zip(value, picked, strict=True) if one != ""}
        elif isinstance(value, list):
            yield from map(list, islice(product(*(list(accepted([v])) for v in value)), 1000))
        else:
            yield value


def json_schema(node: dict[str, Any]) -> dict[str, Any]:
    """BFCL has its own names for some types."""
    schema = {key: node[key] for key in ("description", "enum", "required") if key in node}
    if kind := TYPES.get(node["type"], node["type"]):
        schema["type"] = kind
    if "items" in node:
        schema["items"] = json_schema(node["items"])
    if "properties" in node:
        schema["properties"] = {key: json_schema(n) for key, n in node["properties"].items()}
    return schema | ({"default": node["default"]} if "default" in node else {})


def command(name: str, description: str, parameters: dict[str, Any]) -> dict[str, Any]:
    args = []
    for key, schema in parameters["properties"].items():
        text = schema.get("description", "")
        text += f" (default {schema['default']})" if "default" in schema else ""
        required = key in parameters.get("required", ())
        args.append({"name": key, "description": text, "required": required, "schema": schema})
    return {
        "name": plain(name),
        "description": description,
        "method": "POST",
        "endpoint": "/",
        "args": args,
    }
