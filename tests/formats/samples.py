"""Files in each format, written from known values."""

import struct

import h5py
import numpy as np

from acquisition.axis import Axis
from acquisition.items import join_frames
from simulators.renishaw.wdf import write_wdf

X = 400.25 + 3.5 * np.arange(20)
COUNTS = np.random.default_rng(1).integers(200, 9000, (5, len(X))).astype(float)
TIME_S = np.array([0, 1.5, 3, 4.5, 7])


def whole(file):
    return join_frames([frames for stored in file.scans for frames in stored.blocks()])


def table(rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def wdf(path, x=X, counts=COUNTS, capacity=None):
    times = 1.7e9 + np.arange(len(counts))
    write_wdf(path, Axis(x, "cm-1", 785.0), counts, times, capacity or len(counts))
    return path


def sif(
    path,
    counts=COUNTS,
    stamps_us=None,
    label="Wavelength",
    polynomial="800 0.1 0 0",
    left=1,
    binning=1,
    cycle_s=0.5,
    user_text="",
    second_clock=False,
):
    """`counts` is (frames, points) or (frames, rows, points)."""
    frames = counts.reshape(len(counts), -1, counts.shape[-1])
    n_frames, n_rows, n_points = frames.shape
    stamps = range(0, 500_000 * n_frames, 500_000) if stamps_us is None else stamps_us
    stamp_lines = "".join(f"{stamp:>10}\n" for stamp in stamps)
    lines = [
        "Andor Technology Multi-Channel File",
        "65538 1",
        f"65567 0 0 1 1700000000 -70 \0 \0 \0 \3 \0 0 0.25 0.3 0.3 1 \0 {cycle_s} 1e-06"
        + " 0" * 50,
        "DU970_BV ",
        " 1600 200 5",
        "a.sif ",
        f"65538 {len(user_text)}",
        user_text,
        "65538 \1 \2 \3 \0 0 0",
        *["0 10"] * 8,
        "0 SR303i",
        *["0 0 0 0 0 0 0 0"] * 2,
        *["0"] * 8,
        "65540 \2 \0 \1 \0 \1 \0",
        *(polynomial, "0 1 0 0", "0 1 0 0", "785", "16", "16", "1"),
        f"{len(label)}\n{label}6\nCounts12",
        f"Pixel number65541 1 200 1600 1 {n_frames} 1 {frames.size} {frames[0].size}",
        f"65538 {left} {n_rows} {left + n_points * binning - 1} 1 1 {binning} 0",
        stamp_lines + (f"1\n{stamp_lines}" if second_clock else "0\n"),
    ]
    path.write_bytes("\n".join(lines).encode() + frames.astype("<f4").tobytes() + b"0\n0\n0\n0\n")
    return path


def spc(path, x=X, counts=COUNTS, order="<", dtype="f4", listed_x=False, own_axes=False, z_code=4):
    exponent = -128 if dtype == "f4" else 8 * np.dtype(dtype).itemsize - 1  # integers are halves
    flags = 0x14 | (dtype == "i2") | 0x80 * (listed_x or own_axes) | 0x40 * own_axes
    fields = flags, 0x4B + (order == ">"), exponent, len(x), x[0], x[-1], len(counts), 13, z_code
    data = bytearray(struct.pack(order + "BBxbIddIBxB", *fields).ljust(512, b"\0"))
    data += x.astype(order + "f4").tobytes() * listed_x
    for index, row in enumerate(counts):
        own = (exponent, index, 1.5 * index, len(x))
        data += struct.pack(order + "xbHf8xI12x", *own)
        data += (x + index).astype(order + "f4").tobytes() * own_axes
        data += (row if dtype == "f4" else 2 * row).astype(order + dtype).tobytes()
    path.write_bytes(data)
    return path


def old_spc(path):
    header = struct.pack("<BBhfffB", 0, 0x4D, 24, len(X), X[0], X[-1], 1).ljust(256, b"\0")
    words = (COUNTS[0] * 256).astype("<i4").view("<u2").reshape(-1, 2)
    path.write_bytes(header + words[:, ::-1].tobytes())
    return path


def _labspec_tree(x, steps, counts=None):
    def axis(kind, unit, values):
        described = [(0x6D707974, kind), (0x7C696E75, unit)]
        return 0, described + ([] if values is None else [(0x7D6CD4DB, np.ravel(values))])

    axes = [axis("Intens", "Cnt", counts), axis("Spectr", "1/cm", x)]
    axes += [axis(*step) for step in steps]
    laser = [(0x6D6D616E, "Laser (nm)"), (0x7D6C61DB, "633"), (0x08736F70, 632.817)]
    return [(0x7A74D9D6, [(0x7B697861, axes)]), (0x6C62D4D9, [(1, [(2, laser)])])]


def labspec_binary(path, x=X, counts=COUNTS, steps=(("Time", "s", TIME_S),)):
    pointers = iter(range(1, 1000))

    def branch(children):
        records, contents = b"", b""
        for tag, value in children:
            if isinstance(value, float):
                records += struct.pack("<I4xI4xd", 5, tag, value)
                continue
            if isinstance(value, list):
                kind, size, content = 9, len(value), branch(value)
            elif isinstance(value, str):
                kind, size, content = 7, len(value) + 1, value.encode("latin-1") + b"\0"
            else:
                kind, size, content = 6, len(value), value.astype("<f4").tobytes()
            records += struct.pack("<I4xI4xII", 0x1000 | kind, tag, next(pointers), size)
            contents += content
        return records + contents

    tree = _labspec_tree(x, steps, counts)
    path.write_bytes(b"LabSpec6".ljust(76, b"\0") + branch([(0, tree)]))
    return path


def labspec_xml(path, x=X, counts=COUNTS, steps=(("Time", "s", TIME_S),)):
    def element(tag, value):
        if isinstance(value, list):
            value = "".join(element(*child) for child in value)
        elif isinstance(value, np.ndarray):
            value = table([value], " ")
        return f'<LSX ID="{tag:#x}">{value}</LSX>'

    tree = "".join(element(*child) for child in _labspec_tree(x, steps))
    rows = "".join(f"<LSX_Row>{table([row], ' ')}</LSX_Row>" for row in counts)
    text = f"<LSX_Data><LSX_Tree>{tree}</LSX_Tree><LSX_Matrix>{rows}</LSX_Matrix></LSX_Data>"
    path.write_text(f'<?xml version="1.0" encoding="UTF-8"?>\n{text}', encoding="utf-8")
    return path


def labspec_text(path, x=X, counts=COUNTS):
    header = "#Acq. time (s)=\t2\n#Laser=\t532nm_Edge\n#X (µm)=\t0.5\n#AxisUnit[1]=1/cm\n"
    rows = [["", *x], *([1.5 * index, *row] for index, row in enumerate(counts))]
    path.write_text(header + table(rows, "\t"), encoding="latin-1")
    return path


def wire_text(path, x=X, counts=COUNTS):
    rows = (
        [index % 3 * 2.5, index // 3 * 2.5, *point]
        for index, row in enumerate(counts)
        for point in zip(x, row, strict=True)
    )
    path.write_text("#X\t\t#Y\t\t#Wave\t\t#Intensity\n" + table(rows, "\t"), encoding="ascii")
    return path


def solis_text(path, x=X, counts=COUNTS):
    footer = (
        "\n\nDate and Time:                Fri Sep  8 15:03:52 2017\n"
        "Exposure Time (secs):         0.1\n"
        "Kinetic Cycle Time (secs):    1.5\n"
        f"Number in Kinetics Series:    {len(counts)}\n"
        "{left,right,bottom,top}:      1,20,1071,1090\n"
    )
    rows = ([*row, ""] for row in zip(x, *counts, strict=True))
    path.write_text(table(rows) + footer, encoding="ascii")
    return path


def npz(path, x=X, counts=COUNTS, **arrays):
    with path.open("wb") as stream:
        np.savez(stream, x=x, spectra=counts, **arrays)
    return path


def nplab(path, x=X, counts=COUNTS, particles=(0,)):
    with h5py.File(path, "w") as file:
        for number in particles:
            name = f"ParticleScannerScan_0/Particle_{number}/kinetic_SERS"
            dataset = file.create_dataset(name, data=counts + number)
            dataset.attrs.update(wavenumbers=x, Exposure=0.035, cycle_time=0.037)
            dataset.attrs["creation_timestamp"] = np.bytes_("2024-02-09T11:31:35.435760")
    return path
