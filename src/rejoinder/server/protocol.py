"""Limits on the size and time of a request's headers, which uvicorn would await without end."""

import asyncio

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

MAX_HEADER_BYTES = 64_000


class BoundedHeaders(HttpToolsProtocol):
    """`bodies.chunks` limits a body, and uvicorn the silence between requests."""

    seconds_for_headers: float = 20
    _header_bytes: int | None = 0  # None while a body is coming
    _timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._start_timer()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_timer()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        is_in_headers, request = self._header_bytes is not None, self.cycle
        super().data_received(data)
        # Any byte stops uvicorn's timer, even a blank line or the rest of a refused body.
        if not self.cycle or self.cycle.response_complete:
            self._start_timer()
        if is_in_headers and self.cycle is request and not self.transport.is_closing():
            self._header_bytes = (self._header_bytes or 0) + len(data)
            if self._header_bytes > MAX_HEADER_BYTES:
                self.send_400_response(f"The headers are over {MAX_HEADER_BYTES:,} bytes.")

    def on_headers_complete(self) -> None:
        self._header_bytes = None
        self._stop_timer()
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        self._header_bytes = 0
        super().on_message_complete()

    def _start_timer(self) -> None:
        """A running timer is left alone, so that a trickle gains no time."""
        if not self._timer:
            self._timer = self.loop.call_later(self.seconds_for_headers, self.transport.close)

    def _stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
