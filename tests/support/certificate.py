"""A self-signed certificate for 127.0.0.1, and the flags that make a server offer it."""

import subprocess
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Certificate:
    cert: Path
    key: Path

    def server_flags(self, port: int) -> list[object]:
        """For once-server, Redis or Valkey. The certificate is also the authority for clients."""
        files = ["--tls-cert-file", self.cert, "--tls-key-file", self.key]
        return ["--tls-port", port, *files, "--tls-ca-cert-file", self.cert]


def make_certificate(folder: Path | str) -> Certificate:
    made = Certificate(Path(folder, "cert.pem"), Path(folder, "key.pem"))
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    request += " -addext subjectAltName=IP:127.0.0.1"
    files = ["-out", str(made.cert), "-keyout", str(made.key)]
    subprocess.run([*request.split(), *files], check=True, capture_output=True)
    return made
