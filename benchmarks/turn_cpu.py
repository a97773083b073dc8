"""CPU time for one streamed turn with a call, against an instant model: Relay and openai-agents."""

import asyncio
import statistics
import time
from collections.abc import Awaitable, Callable

import agents
import aiohttp
import instant
import openai

from relay import Assistant, Relay, RemoteModel

TURNS, ROUNDS = 20, 7


async def milliseconds(turn: Callable[[], Awaitable[None]]) -> float:
    began = time.process_time()
    for _ in range(TURNS):
        await turn()
    return (time.process_time() - began) / TURNS * 1000


async def compare(url: str) -> None:
    agents.set_tracing_disabled(True)
    async with (
        aiohttp.ClientSession() as session,
        Relay.load(instant.plugin(url)) as relay,
        RemoteModel("m", base_url=url) as model,
    ):

        @agents.function_tool
        async def search(query: str) -> str:
            async with session.get(f"{url}/notes", params={"query": query}) as response:
                return await response.text()

        # On aiohttp, as Relay is.
        transport = openai.DefaultAioHttpClient()
        client = openai.AsyncOpenAI(base_url=url, api_key="none", http_client=transport)
        agent = agents.Agent(
            "peer", model=agents.OpenAIChatCompletionsModel("m", client), tools=[search]
        )
        assistant = Assistant(model, relay)

        async def ours() -> None:
            assert "Note 4" in (await assistant.ask("Find tea")).results[0].text

        async def theirs() -> None:
            run = agents.Runner.run_streamed(agent, "Find tea")
            async for _ in run.stream_events():
                pass
            assert (run.final_output.strip(), len(run.raw_responses)) == (instant.ANSWER, 2)

        rounds = [(await milliseconds(ours), await milliseconds(theirs)) for _ in range(ROUNDS + 1)]
        await client.close()
    relay_ms, peer_ms = (statistics.median(times) for times in zip(*rounds[1:], strict=True))
    print(
        f"relay {relay_ms:.1f} ms, openai-agents {peer_ms:.1f} ms, ratio {relay_ms / peer_ms:.2f}"
    )


if __name__ == "__main__":
    with instant.serving() as address:
        asyncio.run(compare(address))
