"""The numbers under which a started program finds what the supervisor passes to it."""

SCRIPT_FD = 3
GATE_FD = 4
FIRST_SOURCE_FD = 20
