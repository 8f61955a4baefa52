"""What happened and who did it, without any content."""
