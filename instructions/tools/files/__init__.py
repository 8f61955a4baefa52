"""The file tools. Importing this package registers them."""

from instructions.tools.files import attach, edit, listing, read, search, write

__all__ = ["attach", "edit", "listing", "read", "search", "write"]
