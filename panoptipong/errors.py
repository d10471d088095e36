"""What the library raises, besides ValueError and TypeError for its caller's own mistakes."""


class Refused(Exception):
    """The node would not do it. `code` is one of those in docs/api.md, such as "NotRegistered"."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return f"{self.code}: {self.message}"


class NodeError(ConnectionError):
    """The node did not start, cannot be reached, or has ended."""
