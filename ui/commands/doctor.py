"""`doctor`."""

import argparse
import logging

from node.invite import Invite
from node.net.doctor import examine
from ui.commands.common import address, run_async


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("invite", nargs="*", metavar="INVITE", help="also try each address in this invite")
    add("--listen", type=address, metavar="HOST:PORT", help="the UDP socket to test from (default: any)")
    add("--no-upnp", action="store_true", help="do not ask the router to forward a port for a moment")


def run(arguments: argparse.Namespace) -> int:
    invite = Invite.parse(" ".join(arguments.invite)) if arguments.invite else None
    logging.getLogger("node").setLevel(logging.ERROR)  # The findings say it better.
    return 0 if run_async(examine(invite, arguments.listen, not arguments.no_upnp, print)) else 1
