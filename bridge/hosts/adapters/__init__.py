"""One thin adapter for each host. They fill in the ports, and decide nothing."""
