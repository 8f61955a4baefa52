"""Local agents, and other chats, asking a web chat: threads, rounds, orphans and cycles."""
