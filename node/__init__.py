"""A running node: identity, store, network, and the games it takes part in."""
