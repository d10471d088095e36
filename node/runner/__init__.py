"""One node's part in one game. Start with runner.py."""
