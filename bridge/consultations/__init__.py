"""One chat asking others, through `@claude::ask` and its like."""
