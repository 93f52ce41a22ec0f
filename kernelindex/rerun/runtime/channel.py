"""Messages between processes: a JSON object and some raw bytes. Nothing is ever unpickled."""

import json
import socket
import struct
import time
from typing import Any

Message = dict[str, Any]

_HEADER = struct.Struct("!IQ")
_MAX_JSON_BYTES = 32 << 20
_MAX_PAYLOAD_BYTES = 4 << 30
_CHUNK_BYTES = 4 << 20


class Channel:
    """Raises EOFError when the peer has gone, TimeoutError at a deadline, ValueError for junk."""

    def __init__(self, connection: socket.socket) -> None:
        self.connection = connection

    def send(self, message: Message, payload: bytes = b"", deadline: float | None = None) -> None:
        text = json.dumps(message).encode()
        self._wait_until(deadline)
        try:
            self.connection.sendall(_HEADER.pack(len(text), len(payload)) + text)
            if payload:
                self.connection.sendall(payload)
        except ConnectionError as error:
            raise EOFError from error

    def receive(self, deadline: float | None = None) -> tuple[Message, bytes]:
        text_size, payload_size = _HEADER.unpack(self._read(_HEADER.size, deadline))
        if text_size > _MAX_JSON_BYTES or payload_size > _MAX_PAYLOAD_BYTES:
            raise ValueError("the message is too long")
        try:
            message = json.loads(self._read(text_size, deadline))
        except RecursionError as error:
            raise ValueError("the message is nested too deeply") from error
        if not isinstance(message, dict):
            raise ValueError("the message is not an object")
        return message, self._read(payload_size, deadline)

    def _read(self, size: int, deadline: float | None) -> bytes:
        chunks = []
        while size:
            self._wait_until(deadline)
            try:
                chunk = self.connection.recv(min(size, _CHUNK_BYTES))
            except ConnectionError as error:
                raise EOFError from error
            if not chunk:
                raise EOFError
            chunks.append(chunk)
            size -= len(chunk)
        return b"".join(chunks)

    def _wait_until(self, deadline: float | None) -> None:
        if deadline is not None:
            remaining = deadline - time.monotonic()
            if remaining <= 0:
                raise TimeoutError
            self.connection.settimeout(remaining)
