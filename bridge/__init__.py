"""Everything that knows about browsers: the socket, deliveries, rounds, hosts and the extension."""
