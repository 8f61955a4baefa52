"""A message's way to its reply: `stages` has the road itself, and `advancing` decides which step goes next."""
