class ToolError(Exception):
    """An expected failure of a step. The text tells the model what happened and what to try next."""


class GuardRefusal(ToolError):
    """A write that would drop content by mistake. Approval would not change that, so nobody is asked about it."""
