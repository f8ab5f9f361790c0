"""Self-contained HTML reports and their figures."""

from acquisition.export.output import starting_like

is_report = starting_like('.*<meta name="generator" content="ramanlive">')
