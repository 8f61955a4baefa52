"""Roles: a round that names one goes to the first of its members that is free, and then to the next if need be."""
