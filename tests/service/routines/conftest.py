import json

import pytest

from tests.support.desk import Desk, desk_manifest


@pytest.fixture
async def desk(serve, tmp_path):
    desk = Desk()
    desk.manifest, desk.file = desk_manifest(await serve(desk.handle)), tmp_path / "desk.json"
    desk.file.write_text(json.dumps(desk.manifest))
    return desk
