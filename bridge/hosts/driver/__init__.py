"""All that hosts have in common. It reaches a host through the ports, and the server through REST."""
