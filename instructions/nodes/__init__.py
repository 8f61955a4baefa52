"""Other machines: the workers that have joined the cluster, and the pools that they are in."""
