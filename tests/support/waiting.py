import asyncio


async def until(probe, seconds=40):
    """The first value of `await probe()` that is true."""
    async with asyncio.timeout(seconds):
        while not (value := await probe()):
            await asyncio.sleep(0.1)
    return value
