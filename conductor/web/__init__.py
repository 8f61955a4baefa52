"""The web server, its middleware, and what the REST routes share."""
