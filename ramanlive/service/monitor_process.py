"""The monitor's process."""

from ramanlive.monitor.server import serve
from ramanlive.service.context import MonitorContext
from ramanlive.service.link import Link, Report
from ramanlive.settings import parse_settings


def run(link: Link) -> None:
    job, settings = link.job, parse_settings(link.job.tables)
    assert job.access is not None
    context = MonitorContext(
        settings.monitor,
        job.access,
        job.frames,
        job.results,
        settings.bus.keys,
        job.recording,
        finished=False,
        sites=settings.sites,
    )
    serve(context, link.exit, lambda: link.report(Report("ready")))
