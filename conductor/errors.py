"""Expected failures. Use cases raise them, and routes, frames, commands and the console show their message."""


class Refusal(Exception):
    status = 400
    retry = False
    """Whether the same request may succeed later."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = message


class Unauthorized(Refusal):
    status = 401


class Forbidden(Refusal):
    status = 403


class NotFound(Refusal):
    status = 404

    def __init__(self, what: str) -> None:
        super().__init__("not_found", f"There is no such {what}.")


class Conflict(Refusal):
    status = 409


class Gone(Refusal):
    status = 410


class TooLarge(Refusal):
    status = 413


class Invalid(Refusal):
    status = 422


class Busy(Refusal):
    status = 429
    retry = True


class Unavailable(Refusal):
    status = 503
    retry = True


def storage_refusal(error: Exception) -> Unavailable:
    """Explain a database failure without quoting its text, which may hold what was being stored."""
    text = str(error).lower()
    if "full" in text or "no space" in text or "disk i/o" in text:
        cause = "The disk that holds Conductor's database is full or failing. Free some space"
    elif "readonly" in text or "read-only" in text:
        cause = "Conductor's database is read-only. Make it writable (`conductor doctor` says how)"
    elif "locked" in text:
        cause = "Conductor's database is locked by another program. Close that program"
    else:
        cause = "Conductor's database is not answering. Check that it is running"
    return Unavailable("storage_unavailable", f"{cause}, then try again. Nothing was stored.")
