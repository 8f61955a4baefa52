"""Questions put to a person, each answered once."""
