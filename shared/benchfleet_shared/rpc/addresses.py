"""HOST:PORT, as the three programs take it."""

import ipaddress
from dataclasses import dataclass

from benchfleet_shared.errors import InputError

DEFAULT_GRPC = "127.0.0.1:7420"
DEFAULT_HTTP = "127.0.0.1:7421"


@dataclass(frozen=True)
class Address:
    """A host and a port."""

    host: str
    port: int

    @classmethod
    def parse(cls, text: str, setting: str) -> "Address":
        """Parse HOST:PORT. `setting` is the flag that an error names."""
        host, _, port = text.rpartition(":")
        if not host or "/" in host or not port.isdecimal() or int(port) > 65535:
            raise InputError(f"{setting} is {text!r}; give HOST:PORT, such as {DEFAULT_GRPC}")
        return cls(host.strip("[]"), int(port))

    @property
    def is_loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"
