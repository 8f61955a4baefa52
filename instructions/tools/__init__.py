"""The tools of `@conductor`, a module each."""
