"""The listeners, and what every request passes through."""
