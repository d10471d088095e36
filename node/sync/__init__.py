"""Keeping a game's nodes in step."""
