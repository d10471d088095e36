"""The frames between a game and its open pages."""
