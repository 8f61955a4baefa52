"""Stands in for the name servers of a Python that has this folder on its PYTHONPATH. No real name is ever resolved.

TEST_NAMES holds the names that exist, as JSON. Each look-up of a name is added to the file that TEST_LOOKUPS names.
"""

import ipaddress
import json
import os
import socket

_getaddrinfo = socket.getaddrinfo
_names = {"localhost": "127.0.0.1"} | json.loads(os.environ.get("TEST_NAMES", "{}"))


def _resolve(host, *arguments, **options):
    try:
        ipaddress.ip_address(host or "0.0.0.0")
    except ValueError:
        if os.access(log := os.environ.get("TEST_LOOKUPS", ""), os.W_OK):
            with open(log, "a") as file:  # noqa: PTH123
                print(host, file=file)
        if host not in _names:
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known") from None
        host = _names[host]
    return _getaddrinfo(host, *arguments, **options)


socket.getaddrinfo = _resolve
