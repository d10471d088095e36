"""Entries and what a set of them reduces to. No I/O, no clock, and no floats in state."""
