from contextlib import closing
from types import SimpleNamespace

import pytest

from node.storage.folder import DataFolder
from node.storage.store import Store
from scripts.bench.history import write_history
from tests.node.archive.helpers import SHORT_MATCHES, saved


@pytest.fixture(scope="session")
def played(tmp_path_factory):
    """Several matches, as a data folder and as a file. Copy either before changing it."""
    folder = DataFolder(tmp_path_factory.mktemp("played") / "data")
    folder.path.mkdir()
    (folder.path / "identity").write_text(f"panoptipong-identity-1 {'07' * 32}\n")
    history = write_history(folder.path, 3600, rules=SHORT_MATCHES, start_ms=1_700_000_000_000)
    with closing(Store(folder.last_store())) as store:
        file = saved(store, history.game, history.ended_ms + 60_000, folder.path.with_name("game.pong"))
    return SimpleNamespace(folder=folder.path, key=folder.identity(), file=file, **history._asdict())
