"""The console's pages that span apps."""
