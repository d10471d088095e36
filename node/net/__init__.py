"""Sealed datagrams between nodes, over one UDP socket: directly, or through a relay."""
