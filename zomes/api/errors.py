"""How a zome function says no."""


class Refusal(Exception):
    """A command that was not carried out. Programs read the code and people read the message."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = message


def bad_request(message: str) -> Refusal:
    return Refusal("BadRequest", message)
