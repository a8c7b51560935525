"""A limit on a request's headers, which httptools would otherwise gather without end."""

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

MAX_HEADER_BYTES = 64_000


class BoundedHeaders(HttpToolsProtocol):
    _header_bytes: int | None = 0  # None while a body is coming

    def data_received(self, data: bytes) -> None:
        is_in_headers, request = self._header_bytes is not None, self.cycle
        super().data_received(data)
        if is_in_headers and self.cycle is request and not self.transport.is_closing():
            self._header_bytes = (self._header_bytes or 0) + len(data)
            if self._header_bytes > MAX_HEADER_BYTES:
                self.send_400_response(f"The headers are over {MAX_HEADER_BYTES:,} bytes.")

    def on_headers_complete(self) -> None:
        self._header_bytes = None
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        self._header_bytes = 0
        super().on_message_complete()
