"""A limit on work in each second. Work may be charged after it is done, when its size is known."""


class Budget:
    __slots__ = ("_per_second", "_second", "_spent")

    def __init__(self, per_second: int) -> None:
        self._per_second = per_second
        self._second = self._spent = 0

    def spend(self, amount: int, now: float) -> bool:
        """False once this second's allowance is used up."""
        if (second := int(now)) != self._second:
            self._second, self._spent = second, 0
        self._spent += amount
        return self._spent <= self._per_second
