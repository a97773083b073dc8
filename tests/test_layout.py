"""The shape of the source, and the two distributions that are built from it."""

import ast
import re
import tomllib
from collections import Counter

from typer.main import get_command

from relay.cli.main import app
from tests.support import ROOT
from tests.support.commands import succeed

MODULES = list((ROOT / "relay").rglob("*.py"))


def project(folder):
    return tomllib.loads((folder / "pyproject.toml").read_text("utf-8"))["project"]


def slim_requirements(*extras):
    slim = project(ROOT / "packaging/slim")
    found = set(slim["dependencies"])
    for requirement in (one for extra in extras for one in slim["optional-dependencies"][extra]):
        own = re.fullmatch(r"bang-relay-slim\[(.*)\]", requirement)
        found |= slim_requirements(*own[1].split(",")) if own else {requirement}
    return found


def test_the_slim_distribution_has_the_same_version():
    assert project(ROOT / "packaging/slim")["version"] == project(ROOT)["version"]


def test_the_slim_extras_add_up_to_the_full_distribution():
    full = project(ROOT)
    assert slim_requirements("cli") == set(full["dependencies"])
    for extra in full["optional-dependencies"].keys() - {"dev"}:
        expected = {*full["dependencies"], *full["optional-dependencies"][extra]}
        assert slim_requirements("cli", extra) == expected


def test_no_folder_is_crowded():
    counts = Counter(path.parent for path in MODULES if not path.name.startswith("__"))
    assert max(counts.values()) <= 15


def test_no_class_name_means_two_things():
    nodes = (node for path in MODULES for node in ast.parse(path.read_bytes()).body)
    names = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1 and name[0] != "_"] == []


async def test_help_has_every_command_under_a_heading():
    commands = get_command(app).commands
    listed = re.findall(r"(?m)^  ([a-z][\w-]+)  ", (await succeed("--help")).out)
    assert sorted(listed) == sorted(commands)
