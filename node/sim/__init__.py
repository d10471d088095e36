"""Many real nodes on a simulated network, in virtual time."""
