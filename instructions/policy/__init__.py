"""Whether a step runs, waits for a person or is refused."""
