"""Opening ports, with errors that say what to change."""

import dataclasses
import errno
import os
import socket
import ssl

import grpc

from benchfleet_coordinator.settings import Tls
from benchfleet_shared.errors import InputError
from benchfleet_shared.rpc.addresses import Address


def check_tls(tls: Tls) -> None:
    """Raise unless the certificate and key can be loaded together."""
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(tls.certificate, tls.key, "")
    except OSError as error:
        raise InputError(
            f"cannot use {tls.certificate} with {tls.key}: {error.strerror}; "
            "give a PEM certificate and its unencrypted key"
        ) from error


def listen(address: Address, flag: str) -> socket.socket:
    """A listening socket. `flag` is the option that an error tells the user to change."""
    family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
    try:
        return socket.create_server((address.host, address.port), family=family)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            problem = "the port is in use; stop what holds it, or"
        elif error.errno and error.errno > 0:
            problem = f"{os.strerror(error.errno).lower()};"
        else:
            problem = "the host is unknown;"
        raise InputError(f"cannot listen on {address}: {problem} choose another {flag}") from error


def listen_grpc(server: grpc.aio.Server, address: Address, tls: Tls | None) -> Address:
    """Bind the gRPC server, and return its address. The system picks the port if it was 0."""
    try:
        if tls:
            pair = (tls.key.read_bytes(), tls.certificate.read_bytes())
            port = server.add_secure_port(str(address), grpc.ssl_server_credentials([pair]))
        else:
            port = server.add_insecure_port(str(address))
    except RuntimeError as error:
        # gRPC does not report the cause. A plain socket fails in the same way, and does.
        listen(address, "--grpc-listen").close()
        raise InputError(f"cannot listen on {address}; choose another --grpc-listen") from error
    return dataclasses.replace(address, port=port)
