"""Routers' quirks that the lab's router does not have. Nothing here opens a socket."""

from types import SimpleNamespace

import pytest
from async_upnp_client.exceptions import UpnpActionError, UpnpError

from node.net.upnp import LEASE_S, ONLY_PERMANENT_LEASES, PORTS_TO_TRY, Mapping
from tests.conftest import virtually


class Service:
    def __init__(self, error_for):
        self.calls = []
        self._error_for = error_for

    def action(self, name):
        async def call(**args):
            self.calls.append((name, args["NewExternalPort"], args.get("NewLeaseDuration")))
            if code := self._error_for(args):
                raise UpnpActionError(error_code=code)

        return SimpleNamespace(async_call=call)


@virtually
async def test_a_router_that_knows_no_leases_gets_a_permanent_mapping_which_is_removed():
    service = Service(lambda args: args.get("NewLeaseDuration") and ONLY_PERMANENT_LEASES)
    mapping = Mapping(service, 4000)
    assert await mapping.renew("192.168.1.7") == 4000
    await mapping.remove()
    assert service.calls == [
        ("AddPortMapping", 4000, LEASE_S),
        ("AddPortMapping", 4000, 0),
        ("DeletePortMapping", 4000, None),
    ]


@virtually
async def test_a_router_that_refuses_is_not_pestered_and_loses_no_mapping_of_another():
    service = Service(lambda args: 718)
    mapping = Mapping(service, 4000)
    with pytest.raises(UpnpError):
        await mapping.renew("192.168.1.7")
    await mapping.remove()
    assert [name for name, *_ in service.calls] == ["AddPortMapping"] * PORTS_TO_TRY
