"""Text from outside: decoding a file's bytes, and showing hidden characters."""
