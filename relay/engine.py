"""From a call to the job that it stands for, or to the result that says why there is none."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime

from relay.address import AddressError
from relay.approval import rules
from relay.assets import Asset, AssetStore, Provenance
from relay.backends import web
from relay.backends.backend import Plan
from relay.backends.http.request_builder import build_request
from relay.calls.asset_references import id_of, references_in
from relay.calls.call import Call, Caller
from relay.calls.parser.command_name import unknown_command
from relay.calls.parser.scanner import parse_one
from relay.calls.result import Result
from relay.calls.usage import usage
from relay.calls.values import final_values
from relay.limits import Limits, size_text
from relay.manifest.catalog import Catalog
from relay.manifest.plugin import Plugin, UnconfiguredError
from relay.net.masking import Mask
from relay.text import encodable


@dataclass(frozen=True)
class Preparer:
    catalog: Catalog
    plugins: Mapping[str, Plugin]
    assets: AssetStore
    limits: Limits
    mask: Mask

    async def prepare(self, written: Call | str, caller: Caller) -> Plan | Result:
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
        if question := rules.question_for(plugin, entry, call, caller.trail, carried):
            request = replace(request, question=question, user=caller.user)
        return Plan(plugin, entry, call, values, request, caller, budget, carried)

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
