"""Asking a person about a step, and acting on the decision."""
