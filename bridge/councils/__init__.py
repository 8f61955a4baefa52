"""Councils: several chats answer one task, and may then rank one another's answers and sum them up."""
