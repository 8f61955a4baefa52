"""Conversations, what each may do, and what stops one."""
