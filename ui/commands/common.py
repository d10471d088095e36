"""Options and plumbing that several commands share."""

import argparse
import asyncio
import os
import shlex
import signal
import socket
import subprocess
import sys
import threading
import time
import webbrowser
from collections.abc import Coroutine, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TypeVar

from node.net.address import Address, is_ipv6, is_literal, pack_address, plain_host, unpack_address
from node.net.sockets import bind, ipv6_twin

T = TypeVar("T")


def address(text: str) -> Address:
    host, colon, port = text.strip().rpartition(":")
    if not (colon and host and port.isascii() and port.isdigit() and len(port) < 6 and int(port) < 2**16):
        raise argparse.ArgumentTypeError(f"{text!r} is not HOST:PORT, such as 127.0.0.1:47470")
    if (inner := host[1:-1]) and host == f"[{inner}]" and is_ipv6(inner) and is_literal(inner):
        return plain_host(unpack_address(pack_address((inner, 0)))[0]), int(port)  # As the system spells it.
    if is_ipv6(host):
        raise argparse.ArgumentTypeError(f"{text!r} is not [IPV6]:PORT, such as [2001:db8::1]:47470")
    if not host.isprintable() or " " in host or len(host.encode()) > 253:
        raise argparse.ArgumentTypeError(f"{host!r} is not an address or a host name")
    return host, int(port)


def bind_http(stack: ExitStack, chosen: Address | None, default_port: int) -> list[socket.socket]:
    """The owner's sockets. `localhost`, which is the default, is two."""
    sock = stack.enter_context(bind(socket.SOCK_STREAM, chosen, ("127.0.0.1", default_port), "--http"))
    twin = ipv6_twin(sock) if chosen is None or chosen[0] == "localhost" else None
    return [sock, stack.enter_context(twin)] if twin else [sock]


def add_data_dir(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--data-dir", type=Path, metavar="DIR", help="identity and store (default: your user data folder)"
    )


def add_scripts(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--scripts",
        type=Path,
        metavar="DIR",
        help="a folder of your own Python scripts: bots, commands and more",
    )


def command_line(*words: str) -> str:
    """A command to show, started the way that this one was. scripts/run.py names itself."""
    quoted = subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)
    return f"{os.environ.get('PANOPTIPONG_COMMAND', 'panoptipong')} {quoted}"


def open_browser(url: str) -> None:
    # A text-mode browser would block until it is closed.
    threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()


class _WindowsLoop(asyncio.SelectorEventLoop):
    """The default loop there stops reading a UDP socket for good after one error."""

    def time(self) -> float:
        return time.perf_counter()  # Before Python 3.13 the usual clock is too coarse to time a round trip.


def run_async(main: Coroutine[Any, Any, T]) -> T:
    if sys.platform == "win32":
        with asyncio.Runner(loop_factory=_WindowsLoop) as runner, _woken_by_signals(runner):
            return runner.run(main)
    from uvloop import new_event_loop

    with asyncio.Runner(loop_factory=new_event_loop) as runner:
        return runner.run(main)


@contextmanager
def _woken_by_signals(runner: asyncio.Runner) -> Iterator[None]:
    """On Windows, a selector loop with nothing to do would sleep through Ctrl-C."""
    reader, writer = socket.socketpair()
    with reader, writer:
        writer.setblocking(False)
        runner.get_loop().add_reader(reader, reader.recv, 64)
        before = signal.set_wakeup_fd(writer.fileno())
        try:
            yield
        finally:
            signal.set_wakeup_fd(before)
            runner.get_loop().remove_reader(reader)


def stop_signals() -> list[signal.Signals]:
    """Under `nohup` a hang-up is ignored, and must stay so."""
    hang_up = [s for s in signal.Signals if s.name == "SIGHUP" and signal.getsignal(s) != signal.SIG_IGN]
    return [signal.SIGINT, signal.SIGTERM, *hang_up]


def stop_signal() -> asyncio.Event:
    """An event that Ctrl-C, a closed terminal or a polite request to end will set."""
    stop, loop = asyncio.Event(), asyncio.get_running_loop()
    for number in stop_signals():
        if sys.platform == "win32":
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop.set))
        else:
            loop.add_signal_handler(number, stop.set)
    return stop
