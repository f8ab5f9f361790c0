"""The entry point of a supervised process: `python -m ramanlive.service.child ROLE`."""

import gc
import signal
import sys

STOP_SIGNALS = [
    getattr(signal, name)
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")
    if hasattr(signal, name)
]


def main(role: str) -> None:
    # Ctrl-C reaches every process, and only the supervisor knows the order in which to stop.
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)

    # First, since a Windows pipe is too small for it, and the supervisor waits until it is read.
    with open(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as orders:
        encoded_job = orders.readline()

    gc.disable()  # until the imports are done: they make nothing to collect
    from importlib import import_module

    from acquisition.errors import UserError
    from acquisition.log import log
    from ramanlive.logs import configure_logging
    from ramanlive.service.link import Link, Report

    link = Link(encoded_job)
    configure_logging(link.job.recording / "logs" / f"{role}.jsonl")
    try:
        process = import_module(f"ramanlive.service.{role}_process")
        gc.freeze()
        gc.enable()
        process.run(link)
    except UserError as error:
        link.report(Report("refused", str(error)))
    except Exception:
        log.exception(f"The {role} process failed.")
        sys.exit(1)
    gc.freeze()  # spares the search for cycles at exit


if __name__ == "__main__":
    main(sys.argv[1])
