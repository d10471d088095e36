import socket

import pytest

from node.net.sockets import bind


@pytest.mark.parametrize("kind", [socket.SOCK_DGRAM, socket.SOCK_STREAM])
def test_a_default_port_in_use_gives_way_to_a_free_one(kind):
    with (
        bind(kind, None, ("127.0.0.1", 0), "--x") as taken,
        bind(kind, None, taken.getsockname(), "--x") as other,
    ):
        assert other.getsockname()[1] not in (0, taken.getsockname()[1])
