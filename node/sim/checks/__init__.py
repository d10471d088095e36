"""The promises, each checked from a view of all the machines that no node has."""
