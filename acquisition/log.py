"""The one logger. Where nobody has set up logging, as in a notebook, warnings go to stderr."""

import logging

import structlog

log = structlog.wrap_logger(logging.getLogger("ramanlive"))
