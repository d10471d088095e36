"""Game files: writing them, checking them offline, and replaying what they hold."""
