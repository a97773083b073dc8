"""What can go wrong with an MCP server."""

from relay.errors import RelayError


class ServerError(RelayError):
    """The message names the server, and holds no secret."""

    def __init__(
        self, message: str, *, is_in_doubt: bool = False, status: int | None = None
    ) -> None:
        super().__init__(message)
        self.is_in_doubt = is_in_doubt
        """The server may have acted on the call."""
        self.status = status
        """The HTTP status with which it refused."""


class SessionLostError(ServerError):
    """The server has forgotten the session, and so did not look at the call."""


class SlowServerError(ServerError):
    """It did not finish starting in time."""
