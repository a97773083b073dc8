"""From a call to the job that it stands for, or to the result that says why there is none."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime

from relay.core import policy, web
from relay.core.address import AddressError
from relay.core.assets import Asset, AssetStore, Provenance
from relay.core.calls import Call, Caller, Result
from relay.core.catalog import Catalog
from relay.core.limits import Limits, size_text
from relay.core.plugin import Plugin, UnconfiguredError
from relay.core.references import id_of, references_in
from relay.core.request import build_request
from relay.core.secrets import Mask
from relay.core.syntax.scanner import parse_one
from relay.core.syntax.target import unknown_command
from relay.core.text import encodable
from relay.core.usage import usage
from relay.core.values import final_values
from relay.plugins.job import Job


@dataclass(frozen=True)
class Preparer:
    catalog: Catalog
    plugins: Mapping[str, Plugin]
    assets: AssetStore
    limits: Limits
    mask: Mask

    async def prepare(self, written: Call | str, caller: Caller) -> Job | Result:
        call = (
            parse_one(written, self.catalog, self.limits) if isinstance(written, str) else written
        )
        budget = min(self.limits.budget, caller.budget or self.limits.budget)
        entry = self.catalog.get(call.plugin, call.command)

        carried: tuple[Provenance, ...] = ()

        def invalid(*problems: str) -> Result:
            hint = [f"Usage: {usage(entry, max(budget // 2, 500))}"] if entry else []
            text = encodable(self.mask("\n".join([*problems, *hint])))
            return Result(call, "invalid", text, sources=carried)

        if call.error or entry is None:
            return invalid(call.error or unknown_command(call.plugin, call.command, self.catalog))
        # To `assets` itself, a handle is the asset's name and not its content.
        assets = None if entry.plugin == "assets" else await self._named_assets(call, caller.user)
        if isinstance(assets, str):
            return invalid(assets)
        carried = tuple({asset.source for asset in (assets or {}).values() if asset.source})
        now = caller.now or datetime.now().astimezone()
        values, problems = final_values(entry, call.arguments, assets, now)
        if problems:
            return invalid(*problems)
        plugin = self.plugins[entry.plugin]
        try:
            if entry.manifest.service == "web":
                request = web.page_request(entry, values["url"])
            else:
                request = build_request(plugin, entry.command, values)
        except AddressError as error:
            return invalid(f"`url` {error}.")
        except UnconfiguredError as error:
            return Result(call, "failed", str(error))
        if question := policy.question(plugin, entry, call, caller.trail, carried):
            request = replace(request, question=question, user=caller.user)
        return Job(plugin, entry, call, values, request, caller, budget, carried)

    async def _named_assets(self, call: Call, user: str) -> dict[str, Asset] | str:
        """Or else the problem. Each mention counts, as a short line could expand to gigabytes."""
        assets: dict[str, Asset] = {}
        room = self.limits.asset_bytes
        for key in map(id_of, references_in(call.arguments)):
            if asset := assets.get(key) or await self.assets.get(user, key):
                assets[key], room = asset, room - len(asset.data)
            if room < 0:
                limit = f"{size_text(self.limits.asset_bytes)} (limit `asset_bytes`)"
                return f"The assets in this call come to more than {limit}."
        return assets
