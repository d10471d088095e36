"""Finding peers, and keeping each anchor on the nodes nearest to it."""
