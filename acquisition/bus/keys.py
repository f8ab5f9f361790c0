"""CURVE keys, without which the bus does not leave loopback."""

from pathlib import Path

import zmq
import zmq.auth

from acquisition.bus.protocol import Address, is_loopback
from acquisition.errors import UserError
from acquisition.paths import exists, is_file


def create_keys(folder: Path) -> None:
    if exists(folder) and (is_file(folder) or any(folder.iterdir())):
        raise UserError(f"{folder} is already in use. Name a new folder for the keys.")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for name in ("server", "client"):
        _, secret = zmq.auth.create_certificates(folder, name)
        Path(secret).chmod(0o600)


def require_keys(address: Address, keys: Path | None) -> None:
    if keys is None and not is_loopback(address.host):
        raise UserError(
            f"The bus address {address} is beyond this machine, so it needs keys. Make them with "
            "`ramanlive keys FOLDER`, and name that folder as bus.keys."
        )


def key_pair(folder: Path, name: str) -> tuple[bytes, bytes]:
    """The public and the secret key of "server" or "client"."""
    public, secret = _load(folder / f"{name}.key_secret")
    return public, secret or b""


def secure_client(socket: zmq.Socket[bytes], folder: Path) -> None:
    socket.curve_publickey, socket.curve_secretkey = key_pair(folder, "client")
    socket.curve_serverkey = _load(folder / "server.key")[0]


def _load(path: Path) -> tuple[bytes, bytes | None]:
    try:
        return zmq.auth.load_certificate(path)
    except (OSError, ValueError) as error:
        raise UserError(
            f"{path} is missing or is no key. Copy it from the folder that `ramanlive keys` made."
        ) from error
