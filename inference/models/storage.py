"""A model file: a zip archive of model.json, the .npy arrays that it names, and any ONNX graph."""

import io
import zipfile
import zlib
from pathlib import Path

import msgspec
import numpy as np

from acquisition.errors import UserError
from acquisition.export.output import replacing
from acquisition.formats.document import parse_document
from acquisition.formats.limits import MAX_LOADED_BYTES
from acquisition.paths import is_dir, is_file
from inference.models.cores import OnnxGraph
from inference.models.model import FileFormat, Model

_DOCUMENT = "model.json"
_COMMAND = "ramanlive train classifier|regressor"
_DAMAGE = (zipfile.BadZipFile, zlib.error, msgspec.DecodeError, EOFError, KeyError, ValueError)


def is_model_file(path: Path) -> bool:
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return _DOCUMENT in archive.namelist()


def save_model(model: Model, path: Path) -> None:
    """The same model gives the same bytes, and a reader never sees half a file."""
    members: dict[str, bytes] = {}

    def set_aside(value: object) -> str:
        if isinstance(value, OnnxGraph):
            name, content = f"{len(members)}.onnx", value.content
        else:
            stream = io.BytesIO()
            np.save(stream, np.ascontiguousarray(value), allow_pickle=False)
            name, content = f"{len(members)}.npy", stream.getvalue()
        members[name] = content
        return name

    document = msgspec.json.format(msgspec.json.encode(model, enc_hook=set_aside))
    with replacing(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        for name, content in {_DOCUMENT: document, **members}.items():
            archive.writestr(zipfile.ZipInfo(name), content)


def load_model(path: Path) -> Model:
    if not is_file(path):
        fault = "is a folder, not a model file" if is_dir(path) else "does not exist"
        raise UserError(f"{path} {fault}. Check the path, or make a model with `{_COMMAND}`.")
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_LOADED_BYTES:
                raise UserError(f"{path} unpacks to more than any model does. Train it again.")

            def fetch(kind: type, name: str) -> object:
                content = archive.read(name)
                if kind is OnnxGraph:
                    return OnnxGraph(content)
                return np.load(io.BytesIO(content), allow_pickle=False)

            text = archive.read(_DOCUMENT).decode()
            parse_document(path, text, FileFormat, _COMMAND)  # refuses a newer format by name
            return msgspec.json.decode(text, type=Model, dec_hook=fetch)
    except UserError:
        raise
    except _DAMAGE:
        raise UserError(
            f"{path} is not a ramanlive model, or is damaged. Copy it again, or make one with "
            f"`{_COMMAND}`."
        ) from None
