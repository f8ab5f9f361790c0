"""JSON files that name their format and its version, such as calibrations and model cards."""

import json
from pathlib import Path

import msgspec

from acquisition.errors import UserError
from acquisition.formats.text import read_text


def write_document(path: Path, document: msgspec.Struct) -> None:
    path.write_bytes(msgspec.json.format(msgspec.json.encode(document)) + b"\n")


def read_document[Document: msgspec.Struct](
    path: Path, kind: type[Document], command: str
) -> Document:
    return parse_document(path, read_text(path), kind, command)


def parse_document[Document: msgspec.Struct](
    path: Path, text: str, kind: type[Document], command: str
) -> Document:
    """`kind` has the fields `format` and `version`, whose defaults are what this release writes.

    `command` is the one that makes such a file.
    """
    defaults = {field.name: field.default for field in msgspec.structs.fields(kind)}
    name, newest = defaults["format"], defaults["version"]
    wrong_kind = UserError(f"{path} is not a {name}. Make one with `{command}`.")
    try:
        fields = json.loads(text)
        if not isinstance(fields, dict) or fields.get("format") != name:
            raise wrong_kind
        if isinstance(fields.get("version"), int) and fields["version"] > newest:
            raise UserError(
                f"{path} has format version {fields['version']}, and this release reads up to "
                f"{newest}. Upgrade ramanlive."
            )
        return msgspec.convert(fields, kind)
    except (json.JSONDecodeError, msgspec.ValidationError, RecursionError) as error:
        if name not in text:
            raise wrong_kind from None
        raise UserError(f"{path} is damaged: {error}. Make it again with `{command}`.") from None
