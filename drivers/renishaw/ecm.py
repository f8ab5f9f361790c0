"""WiRE's interface for externally controlled measurements: JSON-RPC over HTTP."""

import json
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from itertools import count
from typing import Any

from acquisition.errors import InstrumentError
from drivers.progress import Refused

LONGEST_REPLY_BYTES = 2**20


class Ecm:
    """http.client uses no proxy, which a lab PC may have set for the web."""

    def __init__(self, host: str, port: int, timeout_s: float) -> None:
        self.address = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
        self._host = self._peer = host
        self._port = port
        self._timeout_s = timeout_s
        self._ids = count()

    def call(self, method: str, **params: object) -> Any:
        request = {"jsonrpc": "2.0", "id": next(self._ids), "method": method, "params": params}
        headers = {"Content-Type": "application/json", "Host": self.address}
        try:
            with closing(HTTPConnection(self._peer, self._port, self._timeout_s)) as connection:
                connection.request("POST", "/api/", json.dumps(request).encode(), headers)
                # Windows spends 2 s on each address that refuses, as the first of "localhost" can.
                self._peer = connection.sock.getpeername()[0]
                with connection.getresponse() as response:
                    body = response.read(LONGEST_REPLY_BYTES)
        except (OSError, HTTPException) as error:
            self._peer = self._host
            raise InstrumentError(
                f"WiRE does not answer at {self.address} ({error}). Start WiRE with its ECM "
                "server, and check host and port under [instrument.renishaw]."
            ) from error
        try:
            reply = json.loads(body)
        except ValueError:
            reply = None
        match reply:
            case {"error": {"message": message}}:
                raise Refused(f"WiRE refused {method}: {message}")
            case {"result": result} if response.status == 200:
                return result
            case _ if response.status >= 500:
                raise Refused(f"WiRE refused {method} with HTTP {response.status}: {body[:60]!r}")
        raise InstrumentError(
            f"The server at {self.address} answered {method} with HTTP {response.status} and "
            f"{body[:60]!r}, which is not a reply of WiRE's."
        )
