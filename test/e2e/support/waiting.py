"""Tests wait for conditions, never for a fixed time, so that a loaded machine only makes them slower."""

import time
from collections.abc import Callable
from typing import TypeVar

PATIENCE = 90.0  # seconds

Result = TypeVar("Result")


def wait_until(
    condition: Callable[[], Result | None], what: str, timeout: float = PATIENCE, longest_pause: float = 0.1
) -> Result:
    """Returns the condition's first true result. `what` completes "gave up waiting for"."""
    deadline, pause = time.monotonic() + timeout, 0.005
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting for {what} after {timeout:g} s")
        time.sleep(pause)
        pause = min(pause * 1.5, longest_pause)
    return result
