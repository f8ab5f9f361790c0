"""Logs are readable on standard error, and JSON lines in the recording."""

import logging
from pathlib import Path

import structlog
from structlog.stdlib import ProcessorFormatter


def configure_logging(json_file: Path | None = None) -> None:
    def formatted(handler: logging.Handler, *last: structlog.typing.Processor) -> logging.Handler:
        processors = [
            ProcessorFormatter.remove_processors_meta,
            structlog.processors.add_log_level,
            *last,
        ]
        handler.setFormatter(ProcessorFormatter(processors=processors))
        return handler

    console = structlog.dev.ConsoleRenderer(
        colors=False,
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
            ProcessorFormatter.wrap_for_formatter,
        ],
        logger_factory=lambda *_: logging.getLogger("ramanlive"),
    )
