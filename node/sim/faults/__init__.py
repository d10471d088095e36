"""What can go wrong in a run. Each fault is a context: it begins on entry, and ends on exit."""
