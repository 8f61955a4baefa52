"""Sites of the person's own: adding one from what the extension saw, importing, exporting and removing."""
