"""Telling this machine from the network."""

import ipaddress


def is_loopback(host: str) -> bool:
    """Say whether a host is this machine. No name is looked up, since the answer could change."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
