"""A small RESP2 and RESP3 client that hides nothing, for tests of what is on the wire."""

import socket
from dataclasses import dataclass
from typing import Any, Self


@dataclass(frozen=True)
class Error:
    """An error reply. It is returned rather than raised, so that tests can compare it."""

    text: str


def encode(*words: object) -> bytes:
    parts = [word if isinstance(word, bytes) else str(word).encode() for word in words]
    return b"*%d\r\n" % len(parts) + b"".join(b"$%d\r\n%b\r\n" % (len(p), p) for p in parts)


class Client:
    def __init__(self, link: socket.socket) -> None:
        self.socket = link
        self._input = link.makefile("rb")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._input.close()
        self.socket.close()

    def send(self, *words: object) -> None:
        self.socket.sendall(encode(*words))

    def call(self, *words: object) -> Any:  # noqa: ANN401
        self.send(*words)
        return self.read()

    def read(self) -> Any:  # noqa: ANN401
        """The next reply: a status as str, a bulk string as bytes, a map as dict."""
        line = self._input.readline()
        if not line.endswith(b"\r\n"):
            raise ConnectionError("the server closed the connection")
        kind, text = line[:1], line[1:-2].decode(errors="replace")
        match kind:
            case b"+":
                return text
            case b"-":
                return Error(text)
            case b":" | b"(":
                return int(text)
            case b",":
                return float(text)
            case b"#":
                return text == "t"
            case _ if kind == b"_" or text == "-1":
                return None
            case b"$" | b"=":
                body = self._input.read(int(text) + 2)
                if len(body) < int(text) + 2:
                    raise ConnectionError("the server closed the connection")
                return body[4 if kind == b"=" else 0 : -2]
            case b"*" | b">" | b"~":
                return [self.read() for _ in range(int(text))]
            case b"%":
                return {self.read(): self.read() for _ in range(int(text))}
        raise ValueError(f"not a RESP reply: {line!r}")

    def read_to_end(self) -> bytes:
        """Waits for the server to close the connection, and returns what it sent first."""
        chunks = []
        try:
            while chunk := self._input.read1():
                chunks.append(chunk)
        except ConnectionResetError:
            pass
        return b"".join(chunks)

    def info(self, section: str = "all") -> dict[str, str]:
        lines = self.call("INFO", section).decode().splitlines()
        return dict(line.split(":", 1) for line in lines if ":" in line)
