import pytest

from node.sim import simulate, verdict


@pytest.fixture
def little_patience(monkeypatch):
    """For runs that are meant to fail."""
    monkeypatch.setattr(simulate, "PATIENCE_S", 8)
    monkeypatch.setattr(verdict, "CONVERGE_S", 4)
