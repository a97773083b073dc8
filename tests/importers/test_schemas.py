"""Imported schemas admit what the document describes, judged by the body that an API receives."""

import json

import pytest

from relay import Relay
from tests.importers.documents import TEXT, WHOLE, fields, imported, post, ref, spec

PATCH = "application/merge-patch+json"
FIXED = {**TEXT, "readOnly": True}


@pytest.fixture
def body(arrives):
    async def body(document, arguments):
        request = await arrives(document, arguments)
        return request and json.loads(request.body)

    return body


@pytest.mark.parametrize(
    "schema",
    [
        {**TEXT, "nullable": True},
        {**WHOLE, "x-nullable": True},
        {"type": ["string", "null"]},
        {"type": ["string", "null"], "enum": ["a"]},
        {"enum": ["a", "b"], "nullable": True},
        {"enum": ["a", None]},
        {"properties": {"a": TEXT}, "nullable": True},
        {**ref("Name"), "nullable": True},
        {"allOf": [ref("Name")], "nullable": True},
        {"allOf": [ref("Name"), {"nullable": True}]},
        {"oneOf": [TEXT, {"type": "null"}]},
    ],
    ids=json.dumps,
)
async def test_a_nullable_field_is_sent_as_null(body, schema):
    assert await body(spec(post(fields(nick=schema)), Name=TEXT), "nick=null") == {"nick": None}


@pytest.mark.parametrize(
    ("choices", "word", "sent"),
    [(["a"], "a", {"v": "a"}), (["1"], "1", {"v": "1"}), ([1], "1", {"v": 1}), (["a"], "b", None)],
)
async def test_a_nullable_enum_without_a_type(body, choices, word, sent):
    document = spec(post(fields(v={"enum": choices, "nullable": True})))
    assert await body(document, f"v={word}") == sent


PERSON = {
    "Person": fields(nick=TEXT, age=WHOLE, home=ref("Home"), past={"items": ref("Home")}),
    "Home": fields(floor=WHOLE),
}


@pytest.mark.parametrize(
    ("arguments", "sent"),
    [
        ("nick=null age=null home=null", {"nick": None, "age": None, "home": None}),
        ('nick="null"', {"nick": "null"}),
        ("home={floor: null}", {"home": {"floor": None}}),
        ("past=[{floor: null}]", None),
        ("age=old", None),
    ],
)
async def test_null_in_a_merge_patch(body, arguments, sent):
    assert await body(spec(post(ref("Person"), PATCH), **PERSON), arguments) == sent


async def test_a_merge_patch_does_not_loosen_other_uses_of_its_schema(body):
    patch = {"/a": post(ref("Person"), PATCH, operationId="patch")["/x"]}
    assert await body(spec(patch | post(ref("Person")), **PERSON), "home={floor: null}") is None


async def test_a_merge_patch_is_chosen_over_other_json(arrives):
    paths = post(fields(nick=TEXT))
    offered = paths["/x"]["post"]["requestBody"]["content"]
    offered[PATCH] = offered["application/json"]
    assert (await arrives(spec(paths), "nick=null")).headers["Content-Type"] == PATCH


@pytest.mark.parametrize(
    "schemas",
    [
        {"Item": fields("id", "a", id={"allOf": [{"allOf": [ref("Id")]}]}, a=TEXT), "Id": FIXED},
        {
            "Item": {"allOf": [ref("Middle"), fields("id", "a", a=TEXT)]},
            "Middle": {"allOf": [ref("Base")]},
            "Base": fields(id=FIXED),
        },
        {
            "Item": {"allOf": [ref("Middle"), fields(id={"readOnly": True})]},
            "Middle": {"allOf": [ref("Base")]},
            "Base": fields("id", "a", id=TEXT, a=TEXT),
        },
        {"Item": {**ref("Base"), **fields("id", "a", a=TEXT)}, "Base": fields(id=FIXED)},
    ],
    ids=["in the field", "in the parent", "in the child", "beside a reference"],
)
async def test_an_inherited_read_only_field_is_not_demanded(body, schemas):
    assert await body(spec(post(ref("Item")), **schemas), "a=x") == {"a": "x"}
    nested = spec(post(fields(item=ref("Item"))), **schemas)
    assert await body(nested, "item={a: x}") == {"item": {"a": "x"}}
    assert await body(nested, "item={}") is None


async def test_a_childs_read_only_field_is_still_demanded_of_its_parent(body):
    schemas = {"Base": fields("id", id=TEXT), "Child": {"allOf": [ref("Base"), fields(id=FIXED)]}}
    document = spec(post(fields(child=ref("Child"), base=ref("Base"))), **schemas)
    assert await body(document, "child={} base={}") is None


def pets(schema, kind=TEXT, **parent):
    return spec(
        post(schema),
        Pet={**fields("kind", kind=kind), "discriminator": {"propertyName": "kind"}, **parent},
        Cat={"allOf": [ref("Pet"), fields("lives", lives=WHOLE)]},
        Dog={"allOf": [ref("Pet"), fields("chip", chip=TEXT)]},
        Pug={"allOf": [ref("Dog"), fields(snores={"type": "boolean"})]},
    )


MAPPED = {"propertyName": "kind", "mapping": {"cat": ref("Cat")["$ref"], "dog": "Dog"}}
ONE = fields(pet=ref("Pet"))


@pytest.mark.parametrize(
    ("document", "arguments", "sent"),
    [
        (pets(ref("Pet")), "kind=Cat lives=9", {"kind": "Cat", "lives": 9}),
        (
            pets(ref("Pet")),
            "kind=Pug chip=1 snores=true",
            {"kind": "Pug", "chip": "1", "snores": True},
        ),
        (pets(ref("Pet")), "kind=Pet", {"kind": "Pet"}),
        (pets(ref("Pet")), "kind=Fish", None),
        (pets({"allOf": [ref("Pet")]}), "kind=Cat lives=9", {"kind": "Cat", "lives": 9}),
        (pets(ref("Pet"), discriminator="kind"), "kind=Cat lives=9", {"kind": "Cat", "lives": 9}),
        (pets(ref("Pet"), discriminator=MAPPED), "kind=dog chip=1", {"kind": "dog", "chip": "1"}),
        (pets(ref("Pet"), {"enum": ["c", "d"]}), "kind=c lives=9", {"kind": "c", "lives": 9}),
        (pets(ref("Cat")), "kind=Cat lives=9", {"kind": "Cat", "lives": 9}),
        (pets(ref("Cat")), "kind=Cat lives=9 chip=1", None),
        (pets(ONE), "pet={kind: Dog, chip: 1}", {"pet": {"kind": "Dog", "chip": "1"}}),
        (pets(ONE), "pet={kind: Dog, lives: 9}", None),
        (
            pets(ONE, discriminator=MAPPED, oneOf=[ref("Cat"), ref("Dog")]),
            "pet={kind: cat, lives: 9}",
            {"pet": {"kind": "cat", "lives": 9}},
        ),
        (
            pets(ref("Cat"), oneOf=[ref("Cat"), ref("Dog")]),
            "kind=Cat lives=9",
            {"kind": "Cat", "lives": 9},
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_a_discriminator_on_the_parent(body, document, arguments, sent):
    assert await body(document, arguments) == sent


async def test_the_model_is_shown_the_subtypes():
    flat = Relay.load((await imported(pets(ref("Pet")))).manifest).prompt()
    assert "kind=<Cat|Dog|Pug|Pet>" in flat
    nested = Relay.load((await imported(pets(ONE))).manifest).prompt()
    assert "{kind: Cat, lives: int}|{kind: Dog, chip: text}" in nested
