"""What a transport gives back: a response, or the failure to get one."""

from collections.abc import Mapping
from typing import NamedTuple


class Response(NamedTuple):
    status: int
    headers: Mapping[str, str]
    content: bytes
    # Whether the server closes the connection after each answer.
    closes: bool = False


class ConnectionFailed(Exception):
    """No answer came. `connected` tells a dropped connection from an endpoint that cannot be reached."""

    def __init__(self, reason: str, connected: bool) -> None:
        super().__init__(reason)
        self.connected = connected
