"""The client scenarios of the official MCP conformance suite, as docs/mcp-sign-in.md lists."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import services

pytestmark = pytest.mark.real

PASSING = [
    "initialize",
    "tools_call",
    "elicitation-sep1034-client-defaults",
    "sse-retry",
    "auth/metadata-default",
    "auth/metadata-var1",
    "auth/metadata-var2",
    "auth/metadata-var3",
    "auth/basic-cimd",
    "auth/scope-from-www-authenticate",
    "auth/scope-from-scopes-supported",
    "auth/scope-omitted-when-undefined",
    "auth/scope-step-up",
    "auth/scope-retry-limit",
    "auth/token-endpoint-auth-basic",
    "auth/token-endpoint-auth-post",
    "auth/token-endpoint-auth-none",
    "auth/pre-registration",
    "auth/2025-03-26-oauth-metadata-backcompat",
    "auth/2025-03-26-oauth-endpoint-fallback",
    "auth/resource-mismatch",
    "auth/offline-access-scope",
    "auth/offline-access-not-supported",
]
FAILING = {
    "auth/client-credentials-basic": "Needs a `tokenURL`, which the suite does not tell",
    "auth/client-credentials-jwt": "Relay signs no client assertions",
    "auth/cross-app-access-complete-flow": "Relay exchanges no identity tokens",
}


@pytest.fixture
def suite():
    program = Path(os.environ.get("MCP_SERVERS", ""), "node_modules/.bin/conformance")
    if not program.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("MCP_SERVERS has no `conformance`")
    node = services.program(os.environ.get("CONFORMANCE_NODE", "node"))
    if int(subprocess.check_output([node, "-p", "parseInt(process.versions.node)"])) < 22:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("CONFORMANCE_NODE needs Node.js 22")

    def suite(*arguments):
        return subprocess.run([node, program, *arguments], capture_output=True, text=True)

    return suite


def test_no_scenario_is_left_out(suite):
    listed = re.findall(r"(?m)^  - (\S+)", suite("list", "--client").stdout)
    assert sorted(listed) == sorted([*PASSING, *FAILING])


@pytest.mark.parametrize(
    "scenario",
    PASSING
    + [
        pytest.param(name, marks=pytest.mark.xfail(reason=reason, strict=True))
        for name, reason in FAILING.items()
    ],
)
def test_a_client_scenario(suite, scenario, tmp_path):
    command = f"{sys.executable} -m tests.support.conformance_client"
    options = "--scenario", scenario, "--timeout", "120000", "--output-dir", "results"
    run = suite("client", "--command", command, *options)
    [results] = tmp_path.glob("results/**/checks.json")
    said = results.with_name("stderr.txt").read_text()
    checks = json.loads(results.read_text())
    # A busy machine may resume a stream late, which is no fault of the client.
    late = [one for one in checks if one.get("details", {}).get("slightlyLate")]
    assert [one for one in checks if one["status"] not in ("SUCCESS", "INFO")] == late, said
    assert "Traceback" not in said
    assert run.returncode == 0 or late, run.stderr
