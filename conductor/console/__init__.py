"""What every page of the operator's console is built from."""
