"""What other systems do differently, modelled on this one."""

import asyncio
import platform
import shutil
import signal
import sys
import threading
import time
from random import Random

import pytest

from node import world
from scripts.run import install_advice
from ui.commands.common import run_async, stop_signal, stop_signals


def test_a_clock_that_ticks_as_windows_does_is_read_to_the_millisecond(monkeypatch):
    class Windows:
        steady_ns, epoch_ns = 5 * 10**9, 1_800_000_000 * 10**9

        def perf_counter_ns(self):
            return self.steady_ns

        def time_ns(self):
            return (self.epoch_ns + self.steady_ns) // 15_625_000 * 15_625_000

    monkeypatch.setattr(world, "time", clocks := Windows())
    here, random = world.World(), Random(1)
    for step_s in (0, 3600, -7200):
        clocks.epoch_ns += step_s * 10**9
        errors_ms = []
        for _ in range(300):
            clocks.steady_ns += random.randrange(40_000_000)
            errors_ms.append(abs(here.wall_ms() - (clocks.epoch_ns + clocks.steady_ns) / 1e6))
        assert max(errors_ms) < 17 and max(errors_ms[100:]) < 2


@pytest.mark.skipif(sys.platform == "win32", reason="it models Windows with a POSIX call")
def test_ctrl_c_wakes_an_idle_loop_on_windows(monkeypatch):
    """There, a signal arrives on a thread of its own, and does not interrupt `select`."""

    async def main():
        stop, started = stop_signal(), time.monotonic()
        threading.Timer(0.1, lambda: signal.pthread_kill(threading.get_ident(), signal.SIGINT)).start()
        await asyncio.wait_for(stop.wait(), 20)
        return time.monotonic() - started

    handlers = {number: signal.getsignal(number) for number in stop_signals()}
    try:
        with monkeypatch.context() as patch:
            patch.setattr(sys, "platform", "win32")
            assert run_async(main()) < 15
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


@pytest.mark.parametrize(("machine", "advice"), [("x86_64", "needs Rust"), ("arm64", "Check the network")])
def test_a_failed_install_on_a_mac_names_the_likely_cause(monkeypatch, machine, advice):
    monkeypatch.setattr(platform, "system", lambda: "Darwin")
    monkeypatch.setattr(platform, "machine", lambda: machine)
    monkeypatch.setattr(shutil, "which", lambda name: None)
    assert advice in install_advice()
