"""Where assets are kept."""

import pytest

from relay import Asset
from relay.assets import MemoryAssets
from relay.store.assets import StoredAssets
from relay.store.db.database import Database


@pytest.fixture(params=["memory", "database"])
def store(request, tmp_path):
    database = Database(tmp_path / "relay.db")
    yield MemoryAssets() if request.param == "memory" else StoredAssets(database)
    database.close()


async def test_each_user_has_a_bounded_store(store):
    assets = [Asset(name=str(n), content_type="a/b", data=bytes(40)) for n in range(3)]
    await store.put("bo", assets[0], 100)
    for asset in (*assets, assets[2]):
        await store.put("ann", asset, 100)
    assert [await store.get("ann", asset.id) for asset in assets] == [None, *assets[1:]]
    assert [await store.get("bo", asset.id) for asset in assets] == [assets[0], None, None]
