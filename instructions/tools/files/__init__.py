"""The file tools. Importing this package registers them."""

from instructions.tools.files import attach, edit, listing, read, search, write
from instructions.tools.files.read import read_text_if_present

__all__ = ["attach", "edit", "listing", "read", "read_text_if_present", "search", "write"]
