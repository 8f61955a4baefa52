"""Long results and files, kept as bytes in the database."""
