"""Usage: python -m scripts.lab [TRIAL ...]. Needs Linux, root, ip, nft, unshare and miniupnpd."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
import traceback
from contextlib import ExitStack
from pathlib import Path

from scripts.lab import ipv6_trials, trials  # noqa: F401 (they register themselves)
from scripts.lab.network import Lab, run
from scripts.lab.steps import TRIALS

TIME_LIMIT_S = 1200
_UNSHARE = "unshare", "--net", "--mount-proc", "--pid", "--fork", "--kill-child"


def attempt(name: str, folder: Path, miniupnpd: str) -> bool:
    started, passed = time.monotonic(), False
    folder.mkdir()
    with ExitStack() as stack:
        try:
            outcome, passed = TRIALS[name](Lab(stack, folder, miniupnpd)), True
        except Exception:
            outcome = f"\n{traceback.format_exc()}"
    logs = {path.name: path.read_text(errors="replace") for path in sorted(folder.glob("*.log"))}
    passed &= not any("Traceback" in text for text in logs.values())
    print(
        f"{'ok  ' if passed else 'FAIL'} {name} ({time.monotonic() - started:.0f} s): {outcome}", flush=True
    )
    if not passed:
        for log, text in logs.items():
            print(f"--- {log}\n{text[-2000:]}", flush=True)
    return passed


def run_inside(folder: Path, names: list[str], miniupnpd: str) -> bool:
    if os.getpid() != 1:
        sys.exit("--inside is for the lab's own use; leave it out.")
    hosts = folder / "hosts"
    hosts.write_text("127.0.0.1 localhost\n")
    run("mount", "--bind", str(hosts), "/etc/hosts")
    run("mount", "-t", "tmpfs", "lab", "/run")
    return all([attempt(name, folder / name, miniupnpd) for name in names])  # noqa: C419


def main() -> int:
    listing = "\n".join(f"  {name:14} {function.__doc__}" for name, function in TRIALS.items())
    parser = argparse.ArgumentParser(
        "python -m scripts.lab", epilog=f"trials:\n{listing}", formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("trials", nargs="*", metavar="TRIAL", help="default: all")
    parser.add_argument("--miniupnpd", default="miniupnpd", metavar="PATH", help="built for nftables")
    parser.add_argument("--inside", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    names = list(dict.fromkeys(arguments.trials or TRIALS))
    if unknown := set(names) - set(TRIALS):
        parser.error(f"no trial called {min(unknown)}; there are {', '.join(TRIALS)}")
    if arguments.inside:
        return 0 if run_inside(arguments.inside, names, arguments.miniupnpd) else 1
    if sys.platform != "linux" or os.geteuid():
        sys.exit("The lab makes network namespaces; run it as root on Linux.")
    for program in ("ip", "nft", "unshare", arguments.miniupnpd):
        if not shutil.which(program):
            sys.exit(f"Cannot find {program}; docs/testing.md says how to get what the lab needs.")
    with tempfile.TemporaryDirectory(prefix="panoptipong-lab-") as folder:
        command = *_UNSHARE, sys.executable, "-m", "scripts.lab", *sys.argv[1:], "--inside", folder
        try:
            return subprocess.run(command, timeout=TIME_LIMIT_S).returncode
        except (KeyboardInterrupt, subprocess.TimeoutExpired):
            sys.exit("The lab was stopped before it had finished.")


if __name__ == "__main__":
    sys.exit(main())
