"""WiRE's interface for externally controlled measurements: JSON-RPC over HTTP."""

import json
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from itertools import count
from typing import Any

from acquisition.errors import InstrumentError

LONGEST_REPLY_BYTES = 2**20


class Refused(InstrumentError):
    """WiRE is there, and answered with an error."""


class Ecm:
    """http.client uses no proxy, which a lab PC may have set for the web."""

    def __init__(self, host: str, port: int, timeout_s: float) -> None:
        self.address = f"{host}:{port}"
        self._host = host
        self._port = port
        self._timeout_s = timeout_s
        self._ids = count()

    def call(self, method: str, **params: object) -> Any:
        request = {"jsonrpc": "2.0", "id": next(self._ids), "method": method, "params": params}
        try:
            with closing(HTTPConnection(self._host, self._port, self._timeout_s)) as connection:
                headers = {"Content-Type": "application/json"}
                connection.request("POST", "/api/", json.dumps(request).encode(), headers)
                with connection.getresponse() as response:
                    body = response.read(LONGEST_REPLY_BYTES)
        except (OSError, HTTPException) as error:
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
        raise InstrumentError(
            f"The server at {self.address} answered {method} with HTTP {response.status} and "
            f"{body[:60]!r}, which is not a reply of WiRE's."
        )
