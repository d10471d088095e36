"""Routers' quirks that the lab's router does not have. No search leaves this process."""

import asyncio
from itertools import count
from types import SimpleNamespace

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from async_upnp_client.exceptions import UpnpActionError

from node.net import upnp, upnp_search
from node.net.own_addresses import OwnAddresses, RouterState
from node.net.upnp_leases import LEASE_S, PORTS_TO_TRY
from node.net.upnp_search import GATEWAY, FoundRouter, find_routers, names_itself
from tests.conftest import virtually

INSIDE, NEIGHBOUR = ("192.168.1.7", 4000), ("192.168.1.8", 4000)


class Router:
    """`quirk` gives an error code for a request to add a mapping, or nothing."""

    def __init__(self, quirk=lambda router, request: None):
        self._quirk = quirk
        self._now = asyncio.get_running_loop().time
        self._mappings = {}
        self.requests = 0
        self.source = INSIDE[0]

    @property
    def mappings(self):
        return {port: inside for port, (inside, ends) in self._mappings.items() if self._now() < ends}

    def give(self, port, inside, lease_s=0):
        self._mappings[port] = inside, self._now() + (lease_s or 1e9)

    async def services(self, action):
        return [self]

    def action(self, name):
        async def call(**request):
            port = request.get("NewExternalPort")
            if name == "AddPortMapping":
                self.requests += 1
                inside = request["NewInternalClient"], request["NewInternalPort"]
                if code := self._quirk(self, request) or (self.mappings.get(port, inside) != inside and 718):
                    raise UpnpActionError(error_code=code)
                self.give(port, inside, request["NewLeaseDuration"])
            elif name == "DeletePortMapping":
                del self._mappings[port]
            elif name == "GetSpecificPortMappingEntry":
                return dict(zip(["NewInternalClient", "NewInternalPort"], self.mappings[port], strict=True))
            return {"NewExternalIPAddress": "11.0.0.1"}

        return SimpleNamespace(async_call=call)


def behind(router, monkeypatch):
    async def find(sources):
        return [router] if sources else []

    monkeypatch.setattr(upnp, "find_routers", find)
    own = OwnAddresses()
    own.local = [INSIDE]
    return own


QUIRKS = {
    "none": lambda router, request: None,
    "725 to a timed lease": lambda router, request: request["NewLeaseDuration"] and 725,
    "402 to a timed lease": lambda router, request: request["NewLeaseDuration"] and 402,
    "718 to a renewal": lambda router, request: request["NewExternalPort"] in router.mappings and 718,
    "501 now and then": lambda router, request: router.requests % 3 == 1 and 501,
}


@pytest.mark.parametrize("taken", [False, True])
@pytest.mark.parametrize("quirk", QUIRKS)
@virtually
async def test_the_port_stays_open_and_the_same_and_is_closed_on_exit(monkeypatch, quirk, taken):
    router, others = Router(QUIRKS[quirk]), {4000: NEIGHBOUR} if taken else {}
    if taken:
        router.give(4000, NEIGHBOUR)
    own = behind(router, monkeypatch)
    async with upnp.port_forwarded(own) as asked:
        await asked.wait()
        first = own.forwarded
        assert (first[1] == 4000) != taken
        for _ in range(3 * LEASE_S // 97):
            await asyncio.sleep(97)
            assert own.forwarded == first and router.mappings == others | {first[1]: INSIDE}
    assert router.mappings == others


@virtually
async def test_a_random_port_is_asked_for_again_after_the_router_has_failed_for_a_while(monkeypatch):
    failing = []
    router = Router(lambda router, request: failing and 501)
    router.give(4000, NEIGHBOUR)
    own = behind(router, monkeypatch)
    async with upnp.port_forwarded(own) as asked:
        await asked.wait()
        first = own.forwarded
        failing.append(True)
        await asyncio.sleep(100)
        assert own.router is RouterState.REFUSED
        failing.clear()
        await asyncio.sleep(100)
        assert own.forwarded == first


@virtually
async def test_a_router_that_refuses_is_not_pestered_and_loses_no_mapping_of_another(monkeypatch):
    router = Router(lambda router, request: 718)
    router.give(4000, NEIGHBOUR)
    own = behind(router, monkeypatch)
    await upnp.try_router(own)
    assert (own.router, router.requests) == (RouterState.REFUSED, PORTS_TO_TRY)
    assert router.mappings == {4000: NEIGHBOUR}


@virtually
async def test_a_search_leaves_from_each_local_address(monkeypatch):
    class Listener:
        """Only the second interface has a router."""

        def __init__(self, callback, source, **_):
            answer = {"st": GATEWAY, "_host": "192.168.1.1", "location": "http://192.168.1.1/d"}
            self.async_search = lambda: source[0] == INSIDE[0] and callback(answer)

        async def async_start(self): ...

        def async_stop(self): ...

    monkeypatch.setattr(upnp_search, "SsdpSearchListener", Listener)
    assert await find_routers(["172.17.0.1", INSIDE[0]]) == [(INSIDE[0], "http://192.168.1.1/d")]


def test_an_answer_may_not_send_the_node_to_another_machine():
    assert names_itself("http://[2001:db8::1]:5000/", "fe80::1%2", "2001:db8::7")
    assert not names_itself("http://[2001:db8:1::1]:5000/", "fe80::1%2", "2001:db8::7")
    for url in ("http://192.168.1.9/", "http://example.org/", "http://[/", ""):
        assert not names_itself(url, "192.168.1.1", INSIDE[0])


def test_a_service_with_no_description_does_not_hide_the_others():
    numbers = count()
    services = "".join(
        f"<service><serviceType>urn:x:service:S{next(numbers)}:1</serviceType><serviceId>{name}</serviceId>"
        f"<SCPDURL>/{name}</SCPDURL><controlURL>/c</controlURL><eventSubURL>/e</eventSubURL></service>"
        for name in ("missing", "wan")
    )
    files = {
        "root": '<root xmlns="urn:schemas-upnp-org:device-1-0">'
        f"<device><serviceList>{services}</serviceList></device></root>",
        "wan": '<scpd xmlns="urn:schemas-upnp-org:service-1-0">'
        "<actionList><action><name>AddPortMapping</name></action></actionList></scpd>",
    }

    async def describe(request):
        text = files.get(request.match_info["name"])
        return web.Response(text=text, status=200 if text else 404)

    async def main():
        app = web.Application()
        app.router.add_get("/{name}", describe)
        async with TestServer(app) as server:
            return await FoundRouter("127.0.0.1", str(server.make_url("/root"))).services("AddPortMapping")

    assert [service.service_id for service in asyncio.run(main())] == ["wan"]
