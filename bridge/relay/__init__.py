"""What a browser reports and what its popup asks for, as use cases."""
