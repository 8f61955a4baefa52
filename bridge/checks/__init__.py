"""The site check: a few real turns in a new chat, which prove each stage from typing to reading the answer."""
