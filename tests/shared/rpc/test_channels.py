"""How clients reach the coordinator."""

from benchfleet_shared.rpc.addresses import Address
from benchfleet_shared.rpc.channels import Endpoint


def test_tls_is_the_default_everywhere_but_on_loopback():
    hosts = ["127.0.0.1:1", "localhost:1", "[::1]:1", "bench.example:1", "192.0.2.1:1"]
    uses_tls = [Endpoint(Address.parse(host, "")).uses_tls for host in hosts]
    assert uses_tls == [False, False, False, True, True]
