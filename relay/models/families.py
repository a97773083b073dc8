"""What is known of a model from its name. Its server and the operator both know better."""

import re

from relay.models.apis import Api
from relay.models.model import Profile


def _native(window: int, *, images: bool) -> Profile:
    return Profile(window=window, sees_images=images, calls="native")


# The first match wins. A window is the least that the family's current models take as input.
_FAMILIES = {
    r"claude": _native(200_000, images=True),
    r"gemini": _native(1_000_000, images=True),
    r"gpt-oss": _native(131_072, images=False),
    r"gpt-4\.1": _native(1_000_000, images=True),
    r"(chat)?gpt-(4o|4-turbo|5.*-chat)": _native(128_000, images=True),
    r"gpt-[5-9]": _native(272_000, images=True),
    r"o3-mini": _native(200_000, images=False),
    r"o[134]($|-pro|-2|(?<=4)-mini)": _native(200_000, images=True),
    r"grok-[4-9]": _native(256_000, images=True),
    r"grok-(3|code)": _native(131_072, images=False),
    r"deepseek-(v[4-9]|flash)": _native(1_000_000, images=False),
    r"deepseek-(chat|reasoner|v3)": _native(128_000, images=False),
    r"kimi-k[2-9]": _native(131_072, images=False),
    r"(glm-(4\.[5-9]|[5-9])|minimax-m[2-9])": _native(128_000, images=False),
    r"(mistral-(large|medium|small)|devstral|codestral-(latest|25))": _native(
        128_000, images=False
    ),
    r"qwen-?[3-9](?!b)": _native(32_768, images=False),
}
# On Chat Completions, OpenAI refuses tools for these while they reason.
_TOOLS_NEED_RESPONSES = re.compile(r"gpt-(5\.[4-9]|[6-9])")


def known_profile(name: str, api: Api) -> Profile:
    name = name.lower()
    for family, profile in _FAMILIES.items():
        # A name may follow a publisher or a region: `openai/gpt-5`, `us.anthropic.claude-…`.
        if re.search(rf"(^|[/.:]){family}", name):
            if api == "openai" and _TOOLS_NEED_RESPONSES.match(name):
                return Profile(window=profile.window, sees_images=profile.sees_images)
            return profile
    return Profile()
