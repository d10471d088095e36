"""Fuzzing of everything that reads what others send: datagrams, entries, invites and game files."""
