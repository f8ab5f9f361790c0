"""The one logger. Where nobody has set up logging, as in a notebook, warnings go to stderr.

A message is a whole sentence, since it is all that the console shows. Keywords go to the log file.
"""

import logging
from typing import Any

import structlog
from structlog.typing import EventDict


def _as_record(_logger: object, _level: str, fields: EventDict) -> dict[str, Any]:
    message, exc_info = fields.pop("event"), fields.pop("exc_info", None)
    return {"msg": message, "exc_info": exc_info, "extra": {"fields": fields}}


log = structlog.wrap_logger(logging.getLogger("ramanlive"), processors=[_as_record])
