"""Local agents and scripts as clients of the server: six ports, one driver, and an adapter for each host."""
