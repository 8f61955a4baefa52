"""Calling upward: a lower app declares a hook, and a higher one adds to it in `AppConfig.ready()`."""

from collections.abc import Callable, Iterator
from typing import Generic, ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")


class Hook(Generic[P, R]):
    def __init__(self) -> None:
        self._handlers: list[Callable[P, R]] = []

    def add(self, handler: Callable[P, R]) -> Callable[P, R]:
        if handler not in self._handlers:
            self._handlers.append(handler)
        return handler

    def __iter__(self) -> Iterator[Callable[P, R]]:
        return iter(self._handlers)

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> list[R]:
        """Call every handler, in the caller's transaction. No handler may rely on the order."""
        return [handler(*args, **kwargs) for handler in self._handlers]
