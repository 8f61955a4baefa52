"""Carrying a chat's work on in a new chat, on any site, with no help from the old one."""
