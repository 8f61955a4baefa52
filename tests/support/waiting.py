import time


def wait_until(predicate, timeout=30, what=""):
    """Return the predicate's first true value, or fail when the time is up."""
    deadline, pause = time.monotonic() + timeout, 0.01
    while not (value := predicate()):
        assert time.monotonic() < deadline, f"timed out waiting for {what or predicate}"
        time.sleep(pause)
        pause = min(pause * 1.5, 0.1)
    return value
