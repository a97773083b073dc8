"""A repository in a folder, which any static web server can serve as it is."""

import asyncio
import os
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from relay.errors import RelayError
from relay.files import read_file
from relay.limits import Limits
from relay.registry.index import (
    INDEX,
    Index,
    Publication,
    read_index,
    with_added,
    without_old_snapshots,
)


@dataclass(frozen=True)
class FolderRepository:
    root: Path
    limits: Limits
    snapshot_days: float

    @property
    def address(self) -> str:
        return str(self.root)

    async def listings(self) -> list[Publication]:
        if not (self.root / INDEX).exists():
            raise RelayError(f"{self.root} is not a repository: it has no {INDEX}.")
        return read_index(await self.fetch(INDEX), self.address)

    async def fetch(self, path: str) -> bytes:
        return await asyncio.to_thread(read_file, self.root / path, self.limits)

    async def publish(self, listing: Publication, data: bytes, publisher: str) -> None:
        try:
            await asyncio.to_thread(self._publish, listing, data)
        except Timeout:
            raise RelayError(f"Another publisher is still writing to {self.root}.") from None
        except OSError as error:
            raise RelayError(f"{self.root} cannot be written: {error.strerror}.") from None

    def _publish(self, listing: Publication, data: bytes) -> None:
        self.root.mkdir(parents=True, exist_ok=True)
        with FileLock(self.root / ".lock", timeout=60):
            index, before = self.root / INDEX, []
            if index.exists():
                before = read_index(read_file(index, self.limits), self.address)
            elif (self.root / "releases").exists():
                raise RelayError(f"{self.root} has releases but no {INDEX}; restore that first.")
            else:
                _write(index, Index(entries=[]).model_dump_json().encode())
            now = listing.published.timestamp()
            after = without_old_snapshots(with_added(before, listing), now, self.snapshot_days)
            # In this order, neither a reader nor a crash finds an index that names a missing file.
            _write(self.root / listing.path, data)
            _write(index, Index(entries=after).model_dump_json(indent=1).encode())
            for path in {one.path for one in before} - {one.path for one in after}:
                (self.root / path).unlink(missing_ok=True)


def _write(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(".partial")
    with partial.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)
