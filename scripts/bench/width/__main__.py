"""Prints the width benchmark's table, as Markdown."""

import argparse

from scripts.bench.width.table import GROUPS, print_table

parser = argparse.ArgumentParser(prog="width", description=__doc__)
parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"any of {', '.join(GROUPS)}; by default all")
parser.add_argument("--each", action="store_true", help="give a row to each call that shares one")
arguments = parser.parse_args()
if unknown := [name for name in arguments.groups if name not in GROUPS]:
    parser.error(f"there is no group called {unknown[0]}; choose from {', '.join(GROUPS)}")
print_table(arguments.groups or GROUPS, each=arguments.each)
