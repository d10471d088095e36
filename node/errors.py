"""Failures that the person running the node can do something about."""


class Problem(Exception):
    """Its text is one line that names the cause and the next step."""
