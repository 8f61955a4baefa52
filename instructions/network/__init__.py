"""The network by host: the proxy that sandboxed commands go through, and who says where it may lead."""
