"""`rehearse`: pretend phones play through the address in the QR code."""

import argparse
import asyncio
import json
import sys
from contextlib import suppress
from time import monotonic, process_time

import aiohttp

from node.errors import Problem
from ui.commands.common import run_async, stop_signal
from ui.rehearsal.crowd import Crowd, cause_of
from ui.rehearsal.guest import Entrance, GuestPhone
from ui.rehearsal.phone import TurnedBack
from ui.rehearsal.report import Report
from ui.web.server.capacity import make_room

DEFAULT_GUESTS = 600
LONGEST_S = 3600
LONGEST_MATCH_S = 180
UNSTARTED_S = 15
"""How long the phones press in a room that the host has not started."""
LOOK_EVERY_S = 0.1
LEAVE_WITHIN_S = 3


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("url", metavar="URL", help="the address in the QR code, with its ?room=CODE")
    add("--guests", type=int, default=DEFAULT_GUESTS, metavar="N", help="how many phones (default: 600)")
    add("--seconds", type=float, metavar="S", help="play for this long (default: until a match ends)")
    add("--json", action="store_true", help="print the findings as one line of JSON")


def run(arguments: argparse.Namespace) -> int:
    guests, seconds, most = arguments.guests, arguments.seconds, make_room()
    if not 1 <= guests <= most:
        raise Problem(
            f"--guests must be from 1 to {most:,}, which this machine's limit on open files allows."
        )
    if not arguments.url.startswith(("http://", "https://")):
        raise Problem("Give the address in the QR code, such as https://pong.example.org/?room=ABCD2345")
    if seconds is not None and not 0 < seconds <= LONGEST_S:
        raise Problem(f"--seconds must be above 0, and at most {LONGEST_S}.")
    try:
        report = run_async(rehearse(arguments.url, guests, seconds))
    except (TurnedBack, OSError, ValueError, aiohttp.ClientError) as error:
        advice = " Give the whole address in the QR code, in quotes." * isinstance(
            error, TurnedBack | ValueError
        )
        raise Problem(f"No phone could get in. {cause_of(error)}{advice}") from error
    print(json.dumps(report.to_json()) if arguments.json else "\n".join(report.lines()))
    return int(any(report.problems()))


async def rehearse(url: str, guests: int, seconds: float | None) -> Report:
    """Ctrl-C ends it early, and still frees the seats."""
    stop, report = stop_signal(), Report(guests)
    async with Entrance.scan(url) as entrance:
        crowd, started = Crowd(entrance.seat), monotonic()
        print(f"Sending {guests:,} pretend phones. Ctrl-C stops early.", file=sys.stderr)
        with crowd.playing():
            steps = [asyncio.create_task(step) for step in (crowd.gather(guests), stop.wait())]
            await asyncio.wait(steps, return_when=asyncio.FIRST_COMPLETED)
            for step in steps:
                step.cancel()
            report.joined, report.joined_s = len(crowd.phones), monotonic() - started
            report.refusals = crowd.refusals or {"The rehearsal was stopped.": 1}
            if entrance.watcher:
                await _play(crowd, entrance.watcher, seconds, stop, report)
        with suppress(TimeoutError):
            async with asyncio.timeout(LEAVE_WITHIN_S):
                while not all(phone.closed for phone in crowd.phones):
                    await asyncio.sleep(LOOK_EVERY_S)
    return report


async def _play(
    crowd: Crowd, watcher: GuestPhone, seconds: float | None, stop: asyncio.Event, report: Report
) -> None:
    def playing() -> bool:
        return watcher.state["party"]["phase"] in ("playing", "starting")

    def over() -> bool:
        if seconds is not None:
            return report.played_s >= seconds
        longest = LONGEST_MATCH_S if playing() and not crowd.refusals else UNSTARTED_S
        return watcher.finished_matches > 0 or report.played_s >= longest

    if not playing():
        print("No match is on. Press Start for the phones to play one.", file=sys.stderr)
    crowd.start_measuring()
    started, cpu, watcher.finished_matches = monotonic(), process_time(), 0
    report.in_play = watcher.state["game"]["live"] and playing()
    while not (over() or stop.is_set() or watcher.closed):
        await asyncio.sleep(LOOK_EVERY_S)
        report.played_s = monotonic() - started
        report.in_play &= playing() or watcher.finished_matches > 0
    report.service, report.matches = crowd.service(), watcher.finished_matches
    report.dropped = sum(phone.closed for phone in crowd.phones)
    report.own_core = (process_time() - cpu) / max(report.played_s, LOOK_EVERY_S)
