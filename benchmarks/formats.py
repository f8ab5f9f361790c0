"""Reading each format beside the fastest library that may be used, and the memory of exports.

python -m benchmarks.formats [--gigabytes 1]

Every read gives the axis, all counts and the settings. For text the peer is the faster of pandas
and NumPy, told the encoding, separator and layout that we have to find. RAMANLIVE_TEST_DATA adds
real files.
"""

import argparse
import os
import sys
import tempfile
import time
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import h5py
import numpy as np
import pandas
import renishawWiRE
import sif_parser
import spc_io
import wdf

from acquisition.axis import Axis
from acquisition.errors import UserError
from acquisition.formats.reader import open_file
from acquisition.items import Frames, RunEnd, Scan
from acquisition.journal import create_journal
from acquisition.recorder import Recorder
from acquisition.recording import FRAMES_FILE
from benchmarks.batch_support import timed
from tests.formats import samples

X = np.linspace(-86, 2798, 1600).round(3)
COUNTS = np.random.default_rng(0).poisson(2000, (1000, len(X)))


def ours(path):
    return sum(len(frames) for stored in open_file(path).scans for frames in stored.blocks())


def with_renishaw_wdf(path):
    with wdf.Wdf(str(path)) as file:
        n_spectra, settings = file.hdr.ncollected, None
        with suppress(EOFError):
            settings = file.get_section_properties(wdf.WdfBlockId.MEASUREMENT, -1)
        times = file.origins[wdf.WdfDataType.Time][:n_spectra]
        return file.xlist(), np.array(file[:n_spectra], np.float32), times, settings


def with_renishawwire(path):
    with closing(renishawWiRE.WDFReader(path)) as file:
        return file.xdata, file.spectra


def with_sif_parser(path):
    counts, about = sif_parser.np_open(str(path))
    return sif_parser.utils.extract_calibration(about), counts


def with_spc_io(path):
    with path.open("rb") as stream:
        return [(one.xarray, one.yarray) for one in spc_io.SPC.from_bytes_io(stream)]


def with_elementtree(path):
    return [np.array(row.text.split(), float) for row in ElementTree.parse(path).iter("LSX_Row")]


def with_h5py(path):
    with h5py.File(path) as file:
        scans = (group["kinetic_SERS"] for group in file["ParticleScannerScan_0"].values())
        return [(dict(scan.attrs), len(scan[()])) for scan in scans]


def with_numpy(path):
    with np.load(path) as archive:
        return archive["x"], archive["spectra"]


def text_peers(separator, skipped, n_rows=None, n_columns=None):
    shared = {"skiprows": skipped, "encoding": "latin-1", "delimiter": separator}
    columns = range(n_columns) if n_columns else None
    return {
        "pandas": lambda path: pandas.read_csv(path, header=None, nrows=n_rows, **shared).values,
        "numpy": partial(np.loadtxt, max_rows=n_rows, usecols=columns, **shared),
    }


WDF = {"renishaw-wdf": with_renishaw_wdf, "renishawWiRE": with_renishawwire}
SIF, SPC = {"sif_parser": with_sif_parser}, {"spc-io": with_spc_io}
SIMULATED = {
    ".wdf": (partial(samples.wdf, x=X, counts=COUNTS), {"renishaw-wdf": with_renishaw_wdf}),
    ".sif": (partial(samples.sif, counts=COUNTS), SIF),
    ".spc": (partial(samples.spc, x=X, counts=COUNTS), SPC),
    ".npz": (partial(samples.npz, x=X, counts=COUNTS), {"numpy": with_numpy}),
    "nplab": (partial(samples.nplab, x=X, counts=COUNTS, particles=range(5)), {"h5py": with_h5py}),
    ".xml": (partial(samples.labspec_xml, x=X, counts=COUNTS), {"etree": with_elementtree}),
    "LabSpec text": (partial(samples.labspec_text, x=X, counts=COUNTS), text_peers("\t", 5)),
    "WiRE text": (partial(samples.wire_text, x=X, counts=COUNTS[:200]), text_peers("\t", 1)),
    ".asc": (partial(samples.solis_text, x=X, counts=COUNTS), text_peers(",", 0, 1600, 1001)),
}
REAL = {
    "renishaw/calcite_785.wdf": WDF,
    "renishaw/streamline_map.wdf": WDF,
    "andor/kinetic_raman_785.sif": SIF,
    "horiba/labram_1.spc": SPC,
    "horiba/linescan.txt": text_peers("\t", 51),
    "renishaw/laser_timeseries.txt": text_peers("\t", 0),
}


def best_ms(read, path):
    """Processor time, since the files are in the cache."""
    times = []
    while len(times) < 3 or sum(times) < 0.3:
        started = time.process_time()
        read(path)
        times.append(time.process_time() - started)
    return 1000 * min(times)


def compare(name, path, peers):
    peer_ms, peer = min((best_ms(read, path), peer) for peer, read in peers.items())
    our_ms = best_ms(ours, path)
    print(
        f"{name:<32}{our_ms:8.2f} ms{peer:>14}{peer_ms:8.2f} ms"
        f"{peer_ms / our_ms:7.2f} times as fast (target 1)"
    )


def refusal_ms(path):
    data = path.read_bytes()
    path.write_bytes(data[:600].ljust(len(data), b"\0"))

    def refuse(path):
        with suppress(UserError):
            open_file(path)
            sys.exit(f"{path} was not refused")

    return best_ms(refuse, path)


def large_recording(folder, gigabytes):
    folder.mkdir()
    create_journal(folder / FRAMES_FILE, "benchmark")
    frames = Frames(COUNTS.astype(np.int32), 0.037 * np.arange(len(COUNTS)))
    with closing(Recorder(folder)) as recorder:
        for _ in range(max(round(gigabytes * 1e9 / frames.counts.nbytes), 1)):
            recorder.emit(Scan(Axis(X, "cm-1")))
            for start in range(0, len(frames), 100):
                recorder.emit(frames[start : start + 100])
        recorder.emit(RunEnd())
    return folder


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gigabytes", type=float, default=1, help="size of the recording")
    parser.add_argument("--disk", type=Path, help="a folder with room for it, four times over")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=arguments.disk) as temporary:
        folder = Path(temporary)
        for name, (write, peers) in SIMULATED.items():
            compare(f"simulated {name}", write(folder / name), peers)
        for name, peers in REAL.items() if os.environ.get("RAMANLIVE_TEST_DATA") else ():
            compare(name, Path(os.environ["RAMANLIVE_TEST_DATA"], "files", name), peers)

        (folder / ".sif").write_bytes((folder / ".sif").read_bytes()[:300].ljust(10**7, b"\0"))
        slowest_ms = max(refusal_ms(folder / name) for name in (".wdf", ".sif", ".spc", ".npz"))
        print(f"refusing a half-written file: {slowest_ms:.0f} ms at most (target 1,000)")

        recording = large_recording(folder / "recording", arguments.gigabytes)
        for suffix in (".npz", ".h5", ".csv"):
            out = (folder / "export").with_suffix(suffix)
            export = timed("export", recording, out, watch_memory=True)
            out.unlink()
            print(
                f"export of {arguments.gigabytes:g} GB to {suffix}: {export.wall_s:.1f} s, "
                f"{export.total_mb:.0f} MB (target 500)"
            )


if __name__ == "__main__":
    main()
