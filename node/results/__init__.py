"""A game's finished matches: read from the store, and found in what format 1 left."""
