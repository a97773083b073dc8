"""The types of entry and the agents: those that are bundled, and those that a user added."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from graphlib import CycleError, TopologicalSorter
from typing import Any

from relay.errors import ConflictError, RelayError
from relay.files import bundled_folder
from relay.loader.structure import Structure
from relay.manifest.catalog import Catalog
from relay.manifest.model import Manifest
from relay.manifest.schemas import broken_rule, compile_schema
from relay.manifest.source import Finding, deeper_than
from relay.memory.agent_calls import call_findings, path_findings
from relay.memory.entry import MOST_CHARS, short, text_of
from relay.names import suggestion
from relay.text import clipped

TypeSchema = dict[str, Any]


@dataclass(frozen=True)
class Agent:
    name: str
    on: str
    produces: str
    description: str = ""
    call: str | None = None
    arguments: dict[str, str] = field(default_factory=dict)
    prompt: str | None = None


@dataclass(frozen=True)
class Definitions:
    types: Mapping[str, TypeSchema]
    agents: Mapping[str, Agent]

    def uri(self, name: str) -> str:
        by_short = {short(uri): uri for uri in self.types}
        if uri := name if name in self.types else by_short.get(name):
            return uri
        raise RelayError(f"`{clipped(name)}` is not a type; {suggestion(name, list(by_short))}")

    def check(self, type: str, content: Any) -> None:
        if not isinstance(content, dict) or deeper_than(content, 30):
            raise RelayError("An entry's content is one JSON object, nested at most 30 deep.")
        try:
            size = len(json.dumps(content, ensure_ascii=False, allow_nan=False).encode())
        except (ValueError, TypeError):
            raise RelayError("An entry's content must be valid JSON and valid Unicode.") from None
        if size > 5 * MOST_CHARS or len(text_of(content)) > MOST_CHARS:
            raise RelayError(f"An entry holds at most {MOST_CHARS:,} characters.")
        for error in _validator(json.dumps(self.types[type])).iter_errors(content):
            where = ".".join(map(str, error.instance_path)) or "content"
            raise RelayError(f"That is no {short(type)}: `{where}` {broken_rule(error)}.")

    def new_type(self, schema: TypeSchema) -> str:
        """Returns its URI, if it may be added."""
        uri = schema.get("$id")
        if not isinstance(uri, str) or ":" not in uri or not short(uri) or len(uri) > 500:
            raise RelayError('A type needs a URI as its `$id`, such as "urn:example:recipe".')
        if schema.get("type") != "object":
            raise RelayError('A type\'s schema needs "type": "object".')
        try:
            _validator(json.dumps(schema))
        except (ValueError, RecursionError) as error:
            reason = clipped(str(error).partition("\n")[0], 300)
            raise RelayError(
                f"That schema cannot be used, and nothing is fetched: {reason}"
            ) from None
        # Entries were checked against it, so a type never changes.
        if self.types.get(uri) != schema and short(uri) in map(short, self.types):
            raise ConflictError(f"There is a type `{short(uri)}`; end this one's `$id` otherwise.")
        return uri

    def new_agent(
        self, document: dict[str, Any], manifests: Sequence[Manifest] | None = None
    ) -> Agent:
        """Without `manifests`, its call is not checked until it runs."""
        if (name := str(document.get("name"))) in shipped().agents:
            raise ConflictError(_name_taken(name))
        if findings := self.agent_findings(document, manifests):
            raise RelayError("\n".join(text for _, text in findings))
        return self.agent_of(document)

    def agent_of(self, document: dict[str, Any]) -> Agent:
        agent = _agent(document)
        return replace(agent, on=self.uri(agent.on), produces=self.uri(agent.produces))

    def agent_findings(
        self, document: dict[str, Any], manifests: Sequence[Manifest] | None
    ) -> list[Finding]:
        """The faults of an agent's file. Its call must be a read of one of `manifests`."""
        if findings := _agent_structure().findings(document):
            return [(at, text.replace("The manifest", "An agent")) for at, text in findings]
        agent = _agent(document)
        for key in ("on", "produces"):
            try:
                self.uri(document[key])
            except RelayError as error:
                findings.append(((key,), str(error)))
        content: TypeSchema = {}
        if not findings:
            agent = self.agent_of(document)
            content = self.types[agent.on]
            findings += self._loops(agent)
        if shipped().agents.get(agent.name, agent) != agent:
            findings.append((("name",), _name_taken(agent.name)))
        if bool(agent.call) == bool(agent.prompt):
            findings.append(((), "An agent has either a `call` or a `prompt`."))
        findings += path_findings(agent.arguments, content)
        if agent.call and manifests is not None:
            findings += call_findings(agent.call, agent.arguments, content, Catalog(manifests))
        return findings

    def _loops(self, agent: Agent) -> list[Finding]:
        graph: TopologicalSorter[str] = TopologicalSorter()
        for one in {**self.agents, agent.name: agent}.values():
            graph.add(one.produces, one.on)
        try:
            graph.prepare()
        except CycleError as error:
            return [(("produces",), f"That would loop: {' -> '.join(map(short, error.args[1]))}.")]
        return []


def _name_taken(name: str) -> str:
    return f"`{name}` is a bundled agent; choose another name."


@cache
def shipped() -> Definitions:
    def read(folder: str, within: str) -> list[Any]:
        paths = sorted((bundled_folder(folder) / within).glob("*.json"))
        return [json.loads(path.read_bytes()) for path in paths]

    types = {schema["$id"]: schema for schema in read("schemas", "memory")}
    return Definitions(types, {one["name"]: _agent(one) for one in read("manifests", "agents")})


def _agent(document: dict[str, Any]) -> Agent:
    return Agent(**{key: value for key, value in document.items() if key != "$schema"})


@cache
def _agent_structure() -> Structure:
    return Structure(json.loads((bundled_folder("schemas") / "agent.schema.json").read_bytes()))


@lru_cache(maxsize=256)
def _validator(schema: str) -> Any:
    return compile_schema(json.loads(schema))
