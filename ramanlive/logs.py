"""Logs are sentences on standard error, and JSON lines in the recording."""

import logging
from pathlib import Path

import structlog
from structlog.stdlib import ProcessorFormatter
from structlog.typing import EventDict


class _Sentences(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        # Compilation is logged as a warning only so that a notebook shows it.
        is_trouble = record.levelno >= logging.WARNING and record.module != "compiling"
        level = f"{record.levelname.capitalize()}: " * is_trouble
        return f"{self.formatTime(record, '%H:%M:%S')} {level}{record.message}"


def _with_fields(_logger: object, _level: str, event: EventDict) -> EventDict:
    return {**event, **getattr(event["_record"], "fields", {})}


def configure_logging(json_file: Path | None = None) -> None:
    handlers: list[logging.Handler] = [logging.StreamHandler()]
    handlers[0].setFormatter(_Sentences())
    if json_file:
        json_file.parent.mkdir(exist_ok=True)
        handlers.append(logging.FileHandler(json_file, encoding="utf-8"))
        handlers[1].setFormatter(
            ProcessorFormatter(
                processors=[
                    _with_fields,
                    ProcessorFormatter.remove_processors_meta,
                    structlog.processors.add_log_level,
                    structlog.processors.TimeStamper("iso"),
                    structlog.processors.format_exc_info,
                    structlog.processors.JSONRenderer(),
                ]
            )
        )
    logging.raiseExceptions = False  # a full disk or a closed terminal must not stop a run
    logging.basicConfig(handlers=handlers, level=logging.WARNING, force=True)
    logging.getLogger("ramanlive").setLevel(logging.INFO)
