"""Where agents take what an entry holds."""

from relay.memory.definitions import Agent, Definitions


def agents_after(type: str, definitions: Definitions) -> list[Agent]:
    """Those that run on an entry of this type, or on what others make of it."""
    reached, found = [type], []
    for one in reached:
        for agent in definitions.agents.values():
            if agent.on == one:
                found.append(agent)
                if agent.produces not in reached:
                    reached.append(agent.produces)
    return found
