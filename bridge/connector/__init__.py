"""`conductor connector`: the listener that a tunnel leads to. It is a client of the server, in a process of its own."""
