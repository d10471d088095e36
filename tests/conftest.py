import functools
from contextlib import ExitStack

import pytest
from hypothesis import HealthCheck, settings

from node.sim.loop import run_virtually
from scripts.nodes import NodeProcess

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def virtually(test):
    """Runs an async test in virtual time."""

    @functools.wraps(test)
    def run(*args, **kwargs):
        run_virtually(test(*args, **kwargs))

    return run


@pytest.fixture
def start_node(tmp_path):
    """Starts real nodes on loopback, each in the data folder of its name, and stops them afterwards."""
    with ExitStack() as running:
        yield lambda name, *arguments, **options: running.enter_context(
            NodeProcess(tmp_path / name, *arguments, **options)
        )
