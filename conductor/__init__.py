"""The base of the control plane: settings, access, consent, the journal and the runtime."""

__version__ = "0.2.0"

APPS = ("conductor", "instructions", "bridge")
