"""Pair labels through the real tracker: python -m benchmarks.correlation [--scans N]

Each method labels the same tracks. RAMANLIVE_TEST_DATA adds independently simulated scans.
"""

import argparse
import os
import time
from collections import Counter
from dataclasses import replace
from functools import partial
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

from acquisition.axis import Axis
from inference.configurations import labeller
from inference.configurations.settings import ConfigurationSettings
from inference.correlation import correlator
from inference.correlation.settings import CorrelationSettings
from ramanlive.pairs.truth import GATE_CM1, track_scan, true_line, true_sign
from simulators.scenes.picocavity import TRUTH, PicocavityScene
from simulators.scenes.picocavity.events import draw_event
from tests.pairs import streams

METHODS = ("combined", "siamese", "positions")
SIGN = {"correlated": 1, "anticorrelated": -1, "uncorrelated": 0}
MIN_SNR = 2.0
LONG_FRAMES = 100
SPANS = ((10, 20), (20, 40), (40, 100), (100, np.inf))


def own_scans(n_scans, seed):
    for index in range(n_scans):
        scan = PicocavityScene(seed + index, wait_frames=100).scan(1000)
        yield track_scan(scan.axis, scan.counts), scan.axis, scan.truth


def independent_scans(folder):
    for path in sorted(folder.glob("kinetic/simulated_*.truth.csv")):
        table = pd.read_csv(path).rename(columns={"position_cm1": "position"})
        with np.load(str(path).replace(".truth.csv", ".npz")) as file:
            axis = Axis(file["x"].astype(float), "cm-1")
            truth = table[list(TRUTH.names)].to_records(index=False).astype(TRUTH)
            yield track_scan(axis, file["spectra"]), axis, truth


def label(tracked, **settings):
    step = correlator.Correlator(CorrelationSettings(**settings))
    return list({pair.key: pair for each in tracked for pair in step.process(*each)}.values())


def judge(pairs, tracked, truth):
    """A row for each entry whose two tracks lie on true lines of enough SNR."""
    peaks = np.concatenate([found.peaks for _, found in tracked])
    for pair in pairs:
        within = peaks[(peaks["frame"] >= pair.first_frame) & (peaks["frame"] <= pair.last_frame)]
        seen = [within[within["track"] == track] for track in (pair.track_a, pair.track_b)]
        a, b = (true_line(rows, truth) for rows in seen)
        if len(a) and len(b) and min(np.median(a["snr"]), np.median(b["snr"])) >= MIN_SNR:
            yield {
                "lines": tuple(sorted((int(a["line"][0]), int(b["line"][0])))),
                "n_shared": len(np.intersect1d(seen[0]["frame"], seen[1]["frame"])),
                "right": SIGN[pair.label] == true_sign(a, b),
                "confidence": pair.confidence,
            }


def long_true_pairs(truth):
    lines = {int(line): truth[truth["line"] == line] for line in np.unique(truth["line"])}
    bright = [line for line, rows in lines.items() if np.median(rows["snr"]) >= MIN_SNR]
    return [
        (a, b)
        for a, b in combinations(bright, 2)
        if len(np.intersect1d(lines[a]["frame"], lines[b]["frame"])) >= LONG_FRAMES
    ]


def report_accuracy(title, scans):
    entries, n_true, n_found_right = {name: [] for name in (*METHODS, "ungated")}, 0, Counter()
    for tracked, _, truth in scans:
        wanted = long_true_pairs(truth)
        n_true += len(wanted)
        for method in METHODS:
            rows = list(judge(label(tracked, method=method), tracked, truth))
            entries[method] += rows
            longest = {row["lines"]: row for row in sorted(rows, key=lambda row: row["n_shared"])}
            n_found_right[method] += sum(longest[key]["right"] for key in wanted if key in longest)
        entries["ungated"] += judge(label(tracked, short_pair_confidence=0), tracked, truth)
    print(f"\n{title}: three-way labels that are right, lines of SNR 2 or more (target: 95%)")
    print(f"{'':10} {'all entries':>16} {'100+ frames':>16}   {n_true} true pairs of 100+ frames")
    for method in METHODS:
        table = pd.DataFrame(entries[method])
        long = table[table["n_shared"] >= LONG_FRAMES]
        found = n_found_right[method] / n_true
        print(f"{method:10} {share(table):>16} {share(long):>16}   {found:.1%} found and right")
    table = pd.DataFrame(entries["ungated"])
    print("combined, with every short pair reported too:")
    for low, high in SPANS:
        rows = table[(table["n_shared"] >= low) & (table["n_shared"] < high)]
        sure = rows[rows["confidence"] >= CorrelationSettings().short_pair_confidence]
        print(
            f"  {low:3} to {high:3} frames {share(rows):>15}, mean confidence "
            f"{rows['confidence'].mean():.1%}; of the sure ones {share(sure)}"
        )


def share(rows):
    return f"{rows['right'].mean():.1%} of {len(rows)}"


def report_changes(n_scans, seed):
    """Events of 500 frames. In every other one, a coupled line turns against the rest."""
    tally, errors = Counter(), []
    for index in range(n_scans):
        rng = np.random.default_rng([seed, index])
        event = draw_event(rng, 120, 500, 0.5, coupled_share=1.0)
        turn = int(rng.integers(100, 400)) if index % 2 else 500
        position = event.position_cm1.copy()
        position[turn:, 0] = 2 * position[:, 0].mean() - position[turn:, 0]
        scene = PicocavityScene(seed + index, events=[replace(event, position_cm1=position)])
        scan = scene.scan(650)
        tracked = track_scan(scan.axis, scan.counts)
        peaks = np.concatenate([found.peaks for _, found in tracked])
        pairs = label(tracked)
        whole, swapped = {}, set()
        for track in np.unique(peaks["track"]).tolist():
            rows = peaks[peaks["track"] == track]
            line = true_line(rows, scan.truth)
            if len(line) >= 450 and np.median(line["snr"]) >= MIN_SNR:
                whole[track] = line["line"][0]
                astray = (
                    np.interp(line["frame"], rows["frame"], rows["position"]) - line["position"]
                )
                swapped |= {track} if (np.abs(astray) > GATE_CM1).mean() > 0.05 else set()
        for a, b in combinations(whole, 2):
            starts = sorted(pair.first_frame for pair in pairs if pair.key[:2] == (a, b))
            kind = "turned" if turn < 500 and 0 in (whole[a], whole[b]) else "steady"
            kind = "swapped" if {a, b} & swapped else kind
            tally[kind] += 1
            tally[kind, "split"] += len(starts) > 1
            if kind == "turned":
                errors += [abs(start - 120 - turn) for start in starts[1:2]]
    print(f"\nchanges of sign found  {tally['turned', 'split']} of {tally['turned']}", end="")
    print(f", a median of {np.median(errors):.0f} frames from the true one" if errors else "")
    print(f"steady pairs split     {tally['steady', 'split']} of {tally['steady']}  (target: 0)")
    print(f"split as a track left its line  {tally['swapped', 'split']} of {tally['swapped']}")


def cost_us(axis, scans):
    """The time of each call to both steps."""
    steps = (
        partial(correlator.Correlator, CorrelationSettings()),
        partial(labeller.EventLabeller, axis, ConfigurationSettings()),
    )
    times_us = []
    for scan in scans:
        pairs, spectra = (make() for make in steps)
        for block, tracking in scan:
            started = time.perf_counter()
            pairs.process(block, tracking)
            spectra.process(block, tracking)
            times_us.append((time.perf_counter() - started) * 1e6)
    return np.array(times_us)


def report_speed(scans):
    axis = scans[0][1]
    busy = cost_us(axis, [tracked for tracked, _, _ in scans]).sum() / (1000 * len(scans))
    print(f"\nus a frame for pairs and event spectra, busy scans   {busy:5.1f}  (target: 12)")
    residual = np.zeros((2000, len(axis)), np.float32)
    for n_lines in (6, 30):
        peaks = streams.to_peaks(streams.moving_lines(0, np.resize([1, 0, -1], n_lines), 2000))
        cost = cost_us(axis, [streams.stream(peaks, 2000, 500, residual)]).sum() / 2000
        print(f"  with {n_lines:2} tracks in every frame                      {cost:5.1f}")
    idle = np.median(cost_us(axis, [streams.stream(peaks, 2000, 1, residual)]))
    print(f"  a one-frame block with no window due               {idle:5.1f}  (target: 30)")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scans", type=int, default=100)
    parser.add_argument("--seed", type=int, default=8_000_000)
    options = parser.parse_args()
    correlator.warm_up(CorrelationSettings())
    labeller.warm_up(ConfigurationSettings())
    report_accuracy(f"{options.scans} simulated scans", own_scans(options.scans, options.seed))
    if folder := os.environ.get("RAMANLIVE_TEST_DATA"):
        report_accuracy("Independently simulated scans", independent_scans(Path(folder)))
    report_changes(options.scans // 2, options.seed)
    report_speed(list(own_scans(10, options.seed)))


if __name__ == "__main__":
    main()
