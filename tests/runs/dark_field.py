"""A simulated dark-field image, with the truth about each object in it."""

import numpy as np

UM_PER_PX = 0.1


def dark_field(seed=0, cells=(7, 9), cell_um=8.0):
    """Returns 16-bit counts, and (kind, x_um, y_um) for what each cell of the field holds."""
    rng = np.random.default_rng(seed)
    y, x = np.indices([round(n * cell_um / UM_PER_PX) for n in cells]) * UM_PER_PX
    light = 300 + 200 * np.exp(-((x - 20) ** 2 + (y - 30) ** 2) / 2000)  # an uneven lamp

    def add(x_um, y_um, height, ring_um=0.0, sigma_um=0.25):
        near = (abs(x - x_um) < 4) & (abs(y - y_um) < 4)
        radius = np.hypot(x[near] - x_um, y[near] - y_um)
        light[near] += height * np.exp(-((radius - ring_um) ** 2) / (2 * sigma_um**2))

    truth = []
    for row, column in np.ndindex(cells):
        x_um, y_um = (np.array([column, row]) + 0.5) * cell_um + rng.uniform(-1.2, 1.2, 2)
        kind = rng.choice(["single"] * 4 + ["ring"] * 2 + ["pair", "dimer", "lump", "speck"])
        height, angle = rng.uniform(700, 1400), rng.uniform(0, 2 * np.pi)
        if kind in ("pair", "dimer"):
            apart_um = 2.2 if kind == "pair" else 0.8
            add(x_um + apart_um * np.cos(angle), y_um + apart_um * np.sin(angle), height)
        match kind:
            case "ring":
                add(x_um, y_um, height / 2, ring_um=0.35, sigma_um=0.15)
            case "lump":
                add(x_um, y_um, 5 * height, sigma_um=0.5)
            case _:
                add(x_um, y_um, height / 12 if kind == "speck" else height)
        truth.append((str(kind), x_um, y_um))
    counts = rng.poisson(light).astype(np.uint16)
    counts.flat[rng.integers(counts.size, size=30)] = 20_000  # hot pixels
    return counts, truth
