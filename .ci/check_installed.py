"""Runs each demo from the installed package, with its models and its web files."""

import json
import re
import subprocess
import sys
import urllib.request
from importlib.resources import files

import ramanlive

COMMAND = [sys.executable, "-m", "ramanlive"]
opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

assert "site-packages" in ramanlive.__file__
assert files("drivers.labram").joinpath("ramanlive_bridge.vbs").is_file()
subprocess.run([*COMMAND, "init"], check=True)
for scene in ("picocavity", "spores", "dna"):
    options = f"--scene {scene} --rate 100 --frames 400 --recording {scene} --port 0"
    demo = subprocess.Popen(
        [*COMMAND, "demo", *options.split(), "--headless", "--json"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )
    url = next(line.split()[1] for line in demo.stderr if line.startswith("Monitor:"))
    linked = re.findall(r'(?:src|href)="([^"#]+)"', opener.open(url).read().decode())
    assert linked and all(opener.open(url + path).read() for path in linked)
    printed, log = demo.communicate()
    assert json.loads(printed)["frames_analysed"] == 400, log
    results = ramanlive.read(scene).results
    assert len(results.correlations if scene == "picocavity" else results.predictions), log
subprocess.run([*COMMAND, "analyze", "picocavity", "--out", "results"], check=True)
subprocess.run([*COMMAND, "sites", "match", "results"], check=True)
print("The installed package works.")
