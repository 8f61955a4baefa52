"""The address check and the list of allowed hosts. These are values only: nothing is resolved or connected to."""

from ipaddress import ip_address

import pytest

from instructions.workspaces.destinations import (
    destination_of,
    is_listed,
    is_public,
    may_connect,
    parse_destination,
    parse_entries,
    parse_entry,
)

pytestmark = pytest.mark.pure

NOT_PUBLIC = """
    127.0.0.1 127.255.0.9 0.0.0.0 0.1.2.3 10.0.0.1 172.16.0.1 172.31.255.255 192.168.1.1 169.254.0.1 169.254.255.254
    100.64.0.1 192.0.0.192 198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 fe80::1 fe80::1%eth0 fc00::1 fd00::2
    fec0::1 ff02::1 ::ffff:127.0.0.1 ::ffff:10.0.0.1 ::127.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1 2002:7f00:1:: 2001::1
"""
PUBLIC = "11.0.0.0 172.15.255.255 172.32.0.0 100.128.0.0 169.255.0.0 2600::1 ::ffff:11.0.0.0 64:ff9b::11.0.0.0"


@pytest.mark.parametrize("address", NOT_PUBLIC.split())
def test_loopback_private_and_link_local_addresses_are_not_public_in_any_form(address):
    assert not is_public(ip_address(address))
    assert not may_connect(ip_address(address), 443, parse_entries("docs.test *.test"))


@pytest.mark.parametrize("address", PUBLIC.split())
def test_their_neighbours_are(address):
    assert may_connect(ip_address(address), 443, [])


@pytest.mark.parametrize(
    ("listed", "address", "port", "allowed"),
    [
        ("10.0.0.5", "10.0.0.5", 443, True),
        ("10.0.0.5", "10.0.0.5", 22, False),
        ("10.0.0.5", "10.0.0.6", 443, False),
        ("localhost:5432", "::1", 5432, True),
        ("localhost:5432", "127.0.0.1", 8722, False),
        ("[fd00::2]:8080", "fd00::2", 8080, True),
    ],
)
def test_a_listed_address_is_allowed_on_its_port_alone(listed, address, port, allowed):
    assert may_connect(ip_address(address), port, parse_entries(listed)) == allowed


@pytest.mark.parametrize(
    ("listed", "wanted", "allowed"),
    [
        ("docs.test", "DOCS.test.:443", True),
        ("docs.test", "docs.test:80", True),
        ("docs.test", "docs.test:22", False),
        ("docs.test", "a.docs.test:443", False),
        ("docs.test:443", "docs.test:80", False),
        ("*.docs.test", "a.b.docs.test:443", True),
        ("*.docs.test", "docs.test:443", False),
        ("*.docs.test", "mydocs.test:443", False),
        ("127.0.0.1:81", "0x7f.1:81", True),
        ("* https://docs.test", "docs.test:443", False),
    ],
)
def test_an_entry_covers_what_it_says(listed, wanted, allowed):
    assert is_listed(parse_destination(wanted), parse_entries(listed)) == allowed


@pytest.mark.parametrize(
    "text",
    ["", "*", "*.", "a..b", "a b", "a/b", "a@b", "a:0", "a:65536", "a:b", "::1", "[a]", "bü.test", "a\n", "*.0.1"],
)
def test_anything_else_is_no_entry(text):
    with pytest.raises(ValueError):  # noqa: PT011
        parse_entry(text)


def test_a_urls_host_is_the_one_after_its_login():
    assert str(destination_of("https://docs.test:1@other.test/docs.test")) == "other.test:443"
