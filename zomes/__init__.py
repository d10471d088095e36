"""Entry types, their validation and the public functions, written against a small host interface."""
