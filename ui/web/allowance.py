"""Rate limits."""


class Allowance:
    """A token bucket: `burst` uses at once, and `per_second` in the long run."""

    __slots__ = ("_at", "_burst", "_left", "_per_second", "refused")

    def __init__(self, per_second: float, burst: float) -> None:
        self._per_second = per_second
        self._burst = self._left = burst
        self._at = 0.0
        self.refused = 0
        """How many uses were refused since the bucket was last full."""

    def take(self, now: float) -> bool:
        left = self._left + (now - self._at) * self._per_second
        self._at = now
        if left >= self._burst:
            left, self.refused = self._burst, 0
        if left < 1:
            self._left = left
            self.refused += 1
            return False
        self._left = left - 1
        return True
