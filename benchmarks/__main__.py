"""Every speed figure of docs/performance.md, one benchmark after another. Run it alone."""

import subprocess
import sys

PARTS = [
    "service",
    "bus",
    "monitor",
    "tracking",
    "archive",
    "preprocessing",
    "startup",
    "formats",
    "interfaces",
]

failed = []
for part in PARTS:
    print(f"\n== {part} ==", flush=True)
    if subprocess.run([sys.executable, "-m", f"benchmarks.{part}"]).returncode:
        failed.append(part)
sys.exit(f"Did not run to the end: {', '.join(failed)}" if failed else 0)
