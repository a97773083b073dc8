"""`relay serve`."""


async def test_the_first_start_makes_a_key_and_keeps_it(launch, home):
    first = await launch(fresh=True, RELAY_API_KEY="")
    first.kill()
    await first.wait()
    key = (home / "owner.key").read_text().strip()
    assert first.link == f"{first.url}/#key={key}"
    assert (await launch(RELAY_API_KEY="")).link == first.link
    assert (home / "owner.key").stat().st_mode & 0o077 == 0
