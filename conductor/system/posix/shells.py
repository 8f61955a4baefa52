"""The shell that runs a chat's commands. The sandbox finds and starts it."""


def is_posix() -> bool:
    """Whether it speaks the language that policy reads."""
    return True
