"""Whether a folder can safely hold a recording."""

import os
import shutil
from pathlib import Path

import psutil

from acquisition.errors import UserError

_NETWORK_FILE_SYSTEMS = {
    *("nfs", "nfs4", "cifs", "smb3", "smbfs", "afpfs", "afs", "ceph", "glusterfs", "lustre"),
    *("davfs", "webdav", "sshfs", "rclone", "gvfsd-fuse", "s3fs"),
}


def free_bytes(path: Path) -> int:
    """On the disk that holds `path`, which need not exist yet."""
    path = path.absolute()
    existing = (folder for folder in (path, *path.parents) if folder.exists())
    if (nearest := next(existing, None)) is None:
        raise UserError(f"There is no drive {path.anchor}. Connect it, or record elsewhere.")
    return shutil.disk_usage(nearest).free


def require_local_disk(path: Path) -> None:
    resolved = path.resolve()
    mounts = [m for m in psutil.disk_partitions(all=True) if resolved.is_relative_to(m.mountpoint)]
    mount = max(reversed(mounts), key=lambda m: len(m.mountpoint), default=None)
    is_unc = os.name == "nt" and resolved.drive.startswith("\\\\")  # as mapped drives resolve
    if is_unc or (mount and mount.fstype.removeprefix("fuse.") in _NETWORK_FILE_SYSTEMS):
        raise UserError(
            f"{path} is on a network share, where the recording's database can be corrupted and "
            "a dropped link would lose frames. Record to a local disk (--recording, or "
            "recording.folder), and copy the folder afterwards."
        )
