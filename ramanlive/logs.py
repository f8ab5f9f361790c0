"""Logs are readable on standard error, and JSON lines in the recording."""

import logging
import sys
from pathlib import Path

import structlog


def configure_logging(json_file: Path | None = None) -> None:
    shared: list[structlog.typing.Processor] = [
        structlog.processors.add_log_level,
        structlog.contextvars.merge_contextvars,
    ]

    def formatted(handler: logging.Handler, *last: structlog.typing.Processor) -> logging.Handler:
        processors = [structlog.stdlib.ProcessorFormatter.remove_processors_meta, *shared, *last]
        handler.setFormatter(structlog.stdlib.ProcessorFormatter(processors=processors))
        return handler

    console = structlog.dev.ConsoleRenderer(
        colors=sys.stderr.isatty() and sys.platform != "win32",
        exception_formatter=structlog.dev.plain_traceback,
    )
    clock = structlog.processors.TimeStamper("%H:%M:%S", utc=False)
    handlers = [formatted(logging.StreamHandler(), clock, console)]
    if json_file:
        json_file.parent.mkdir(exist_ok=True)
        handlers.append(
            formatted(
                logging.FileHandler(json_file, encoding="utf-8"),
                structlog.processors.TimeStamper("iso"),
                structlog.processors.format_exc_info,
                structlog.processors.JSONRenderer(),
            )
        )
    logging.raiseExceptions = False  # a full disk or a closed terminal must not stop a run
    logging.basicConfig(handlers=handlers, level=logging.WARNING, force=True)
    logging.getLogger("ramanlive").setLevel(logging.INFO)
    structlog.configure(
        processors=[
            structlog.stdlib.filter_by_level,
            structlog.stdlib.ProcessorFormatter.wrap_for_formatter,
        ],
        logger_factory=lambda *_: logging.getLogger("ramanlive"),
    )
