"""Secrets at rest."""

from tests.support.commands import cli


async def test_rotating_the_key_keeps_secrets_and_retires_the_old_one(workspace, home, database):
    space = await workspace(database)
    await space.plugins.add_bundled("github")
    await space.plugins.configure("github", {}, {"token": "t0ken"})
    old = (home / "secrets.key").read_text().strip()
    assert (await cli("rotate-key", "--database", database)).code == 0
    for key, secrets in (
        ((home / "secrets.key").read_text().split()[0], {"token": "t0ken"}),
        (old, {}),
    ):
        (home / "secrets.key").write_text(key)
        assert (await space.plugins.current()).get("github").secrets == secrets
    failed = await cli("rotate-key", "--database", database, RELAY_SECRETS_KEY=old)
    assert failed.code == 1
    assert "No key opens 1" in failed.err
