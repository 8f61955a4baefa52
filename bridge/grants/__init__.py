"""Connector grants: what a remote client may use, once the person has confirmed it on this machine."""
