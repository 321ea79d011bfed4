"""Runs the app under uvicorn. Streamlit's own launcher would look up this machine's public address."""

import socket

import uvicorn
from starlette.types import ASGIApp

from db.errors import EvenhandError


def listen(host: str, port: int) -> socket.socket:
    """Bind first, so that a link is only printed for a port that is ours."""
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except (OSError, OverflowError) as error:
        raise EvenhandError(
            f"Cannot listen on {host}, port {port}: {error}. Choose another with --port."
        ) from error
    # Inherited by each connection. Without it a small reply can wait 40 ms for the client's acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = "localhost" if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    return f"http://{host}:{port}"


def serve(app: ASGIApp, listener: socket.socket) -> None:
    # No access log: sign-in links would be in it.
    config = uvicorn.Config(
        app, log_level="warning", access_log=False, timeout_keep_alive=75, timeout_graceful_shutdown=3
    )
    uvicorn.Server(config).run([listener])
