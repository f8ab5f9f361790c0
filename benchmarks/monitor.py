"""The monitor in headless Chromium: start-up, repaints at the camera's top rate, and memory.

    python -m benchmarks.monitor [--seconds 600]

The browser shares the machine with the service and draws without a GPU. The recording takes about
5 MB for each second, in the temporary folder.
"""

import argparse
import json
import statistics
import tempfile
import time
from pathlib import Path

import psutil

from tests.monitor.browser import chromium
from tests.support import DEADLINE_S, Service

RATE_HZ = 650
SETTLE_S = 20  # until the waterfall is full
N_SAMPLES = 12
COUNT_REPAINTS = "window.repaints = 0; document.addEventListener('repaint', () => repaints++);"


def open_page(browser, service):
    """Returns once a spectrum has been painted."""
    page = browser.new_page(viewport={"width": 1920, "height": 1080})
    page.add_init_script(COUNT_REPAINTS)
    page.goto(service.wait_for_monitor().url)
    shown_at = time.monotonic()
    while not page.evaluate("repaints"):
        assert time.monotonic() - shown_at < DEADLINE_S, service.stderr
        page.wait_for_timeout(20)
    return page, shown_at


def percent_of_a_core(process, wait_s):
    process.cpu_percent()
    time.sleep(wait_s)
    return process.cpu_percent()


def start_up(browser, folder):
    for _ in range(2):  # the first run may compile the analysis
        started = time.monotonic()
        with Service(folder, "demo") as service:
            page, shown_at = open_page(browser, service)
            painted_at = time.monotonic()
            page.close()
    print(f"Page up after `demo`     {shown_at - started:7.1f} s   (target: 5)")
    print(f"First spectrum painted   {painted_at - started:7.1f} s")


def unwatched(folder):
    with Service(folder, "demo") as service:
        service.wait_for_monitor().wait_for_frames(27)
        share = percent_of_a_core(service.child("monitor"), 10)
    print(f"Monitor, no page, 27 Hz  {share:7.1f} % of a core")


def memory(browser_tools, page_tools, monitor):
    page_tools.send("HeapProfiler.collectGarbage")
    heap = page_tools.send("Runtime.getHeapUsage")
    processes = browser_tools.send("SystemInfo.getProcessInfo")["processInfo"]
    return {
        "Page's scripts, MB": (heap["usedSize"] + heap.get("backingStorageSize", 0)) / 1e6,
        "Page's DOM nodes": page_tools.send("Memory.getDOMCounters")["nodes"],
        "All of Chromium, MB": sum(psutil.Process(p["id"]).memory_info().rss for p in processes)
        / 1e6,
        "Monitor's process, MB": monitor.memory_info().rss / 1e6,
    }


def at_top_rate(browser, folder, seconds):
    with Service(folder, "demo", f"--rate={RATE_HZ}") as service:
        page, _ = open_page(browser, service)
        monitor = service.child("monitor")
        tools = (browser.new_browser_cdp_session(), page.context.new_cdp_session(page))
        page.wait_for_timeout(1000 * min(SETTLE_S, seconds))
        rates, samples, shares = [], [], []
        for _ in range(N_SAMPLES):
            since_ms = page.evaluate("repaints = 0, performance.now()")
            shares.append(percent_of_a_core(monitor, seconds / N_SAMPLES))
            rates.append(
                page.evaluate("(since) => 1000 * repaints / (performance.now() - since)", since_ms)
            )
            samples.append(memory(*tools, monitor))
        status = json.loads(page.evaluate("fetch('api/status').then((reply) => reply.text())"))
        page.close()

    rate, lost, mean = status["frames_per_s"], status["frames_lost"], statistics.mean(rates)
    print(f"Camera                   {rate:7.0f} frames/s, {lost} lost")
    print(f"Repaints a second        {mean:7.1f}     (target: 30); lowest {min(rates):.1f}")
    print(f"Monitor, one page        {statistics.mean(shares):7.1f} % of a core")
    print(f"Memory in the first and the last third of {seconds:g} s (target: flat over 600 s)")
    for name in samples[0]:
        values = [sample[name] for sample in samples]
        first, last = map(statistics.median, (values[: N_SAMPLES // 3], values[-N_SAMPLES // 3 :]))
        print(f"  {name:22} {first:7.1f} -> {last:.1f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seconds", type=float, default=48, help="how long to watch at top rate")
    seconds = parser.parse_args().seconds
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        start_up(browser, Path(folder))
        unwatched(Path(folder))
        at_top_rate(browser, Path(folder), seconds)


if __name__ == "__main__":
    main()
