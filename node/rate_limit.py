"""The one rate limiter, for peers, pages and the store alike."""


class RateLimit:
    """A token bucket: `burst` at once, and `per_second` in the long run. Times are in seconds."""

    __slots__ = ("_at", "_burst", "_left", "_per_second", "refused")

    def __init__(self, per_second: float, burst: float) -> None:
        self._per_second = per_second
        self._burst = self._left = burst
        self._at = float("-inf")
        self.refused = 0
        """How many uses were refused since the bucket was last full."""

    def take(self, now: float, amount: int = 1) -> bool:
        left = self._left + (now - self._at) * self._per_second if now > self._at else self._left
        self._at = now
        if left >= self._burst:
            left, self.refused = self._burst, 0
        if left < amount:
            self._left = left
            self.refused += 1
            return False
        self._left = left - amount
        return True

    def charge(self, amount: int) -> None:
        """For work whose size is known only once it is done. The debt holds up later uses."""
        self._left -= amount
