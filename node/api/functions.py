"""The zomes' public functions, for whoever describes them."""

from collections.abc import Callable, Iterator

from zomes.registry import ZOMES


def public_functions() -> Iterator[tuple[str, str, Callable[..., object]]]:
    """Each with its zome's name and its own."""
    for zome, declared in ZOMES.items():
        for name, function in declared.functions.items():
            yield zome, name, function
