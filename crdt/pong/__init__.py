"""Pong itself: rules, physics, tallies, what a bot sees, and the built-in policies."""
