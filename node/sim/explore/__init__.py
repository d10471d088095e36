"""Draws scenarios at random, and shrinks those that fail. Both work on the settings of a scenario file."""
