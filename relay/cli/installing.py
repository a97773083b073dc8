"""Shows what installing and upgrading would do, and asks where that is needed."""

from pathlib import Path

from relay.cli import terminal
from relay.errors import ConflictError, RelayError
from relay.files import read_file
from relay.manifest.coordinates import Coordinates
from relay.registry.changes import summary
from relay.registry.lockfile import read_lock
from relay.service.install_plan import InstallPlan
from relay.service.installation import Installation


async def plan_one(
    installation: Installation, text: str, place: str | None, alias: str | None
) -> InstallPlan:
    plan, wanted = await InstallPlan.begin(installation.owner), Coordinates.parse(text)
    repository, *others = installation.repositories.named(place).values()
    if not place:
        # The first that has it would let any repository stand in for another's plugin.
        holders = [
            one
            for one in (repository, *others)
            if any(listing.at.family == wanted.family for listing in await one.listings())
        ]
        if len(holders) != 1:
            how_many = "Several repositories have" if holders else "No configured repository has"
            raise RelayError(f"{how_many} {wanted}; name one with --from.")
        [repository] = holders
    await plan.add(repository, wanted, alias)
    await plan.complete(repository)
    return plan


async def plan_lock(installation: Installation, path: Path, place: str | None) -> InstallPlan:
    plan = await InstallPlan.begin(installation.owner)
    pinned, bundled = read_lock(read_file(path, installation.config.limits), str(path))
    for alias, origin in pinned.items():
        source, typed = place or origin.repository, bool(place)
        repository = installation.repositories.opened(source, typed=typed, trusted=typed)
        await plan.add(repository, Coordinates.parse(origin.coordinates), alias, origin.sha256)
    for name in bundled:
        plan.add_bundled(name)
    return plan


async def upgrade(
    installation: Installation, names: list[str], place: str | None, *, yes: bool
) -> None:
    plugins, failures = await installation.owner.plugins.current(), list[str]()
    # Assistants first, as they may pin the others.
    everything = sorted(plugins, key=lambda one: not one.manifest.assistant)
    for name in [plugins.get(n).name for n in names] or [o.name for o in everything if o.pin]:
        try:
            plan = await InstallPlan.begin(installation.owner)
            if not (origin := plan.before.get(name).pin):
                raise RelayError("it was not installed from a repository.")
            repository = installation.repositories.opened(
                place or origin.repository, typed=bool(place)
            )
            await plan.add_upgrade(repository, Coordinates.parse(origin.coordinates), name)
            await carry_out(plan, yes=yes, unchanged=f"{name} is up to date.")
        except ConflictError as error:
            # Among all that are installed, one that is pinned is as it should be.
            (failures.append if names else terminal.note)(f"{name}: {error}")
        except RelayError as error:
            failures.append(f"{name}: {error}")
    if failures:
        raise RelayError("\n".join(failures))


async def carry_out(
    plan: InstallPlan, *, yes: bool, unchanged: str = "That is installed already."
) -> None:
    plan.check()
    widened = [step for step in plan.steps.values() if step.widens]
    for step in plan.steps.values():
        name = step.saved.origin.coordinates if step.saved.origin else step.saved.name
        terminal.note(f"{step.replaces} -> {name}" if step.replaces else name, "bold")
        for line in step.widens if step.replaces else summary(step.manifest):
            terminal.note(f"  {line}", "yellow" if step.widens else "")
    if widened:
        names = ", ".join(step.saved.name for step in widened)
        terminal.note(f"The secrets and standing permissions of {names} will be dropped.", "yellow")
        if not yes and not await terminal.agree("Go on? [y/N] "):
            raise RelayError("Nothing was changed. Pass --yes to accept this.")
    await plan.apply()
    plugins = await plan.workspace.plugins.current()
    for step in plan.steps.values():
        terminal.out(f"Installed {step.saved.name}")
        plugin = plugins.get(step.saved.name)
        if need := plugin.unconfigured() or plugin.needed_secret():
            terminal.note(need, "yellow")
    if not plan.steps:
        terminal.note(unchanged)
