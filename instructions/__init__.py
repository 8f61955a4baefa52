"""From an assistant message to its reply: parse, dedupe, judge, route and run."""
