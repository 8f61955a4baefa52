"""What a shell command would run, as far as its text can tell."""
