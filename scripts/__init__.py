"""What developers run from a checkout. Not installed."""
