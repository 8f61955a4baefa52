"""Finding secrets in text, and hiding them in results, logs and the journal."""
