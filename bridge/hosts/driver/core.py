"""Hosts written for release 0.1.0 import `Driver` from here."""

from bridge.hosts.driver.driver import Driver as Driver
