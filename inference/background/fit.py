"""Fits the background to one frame: a gain on the template, and a spline for flares."""

import numpy as np
from numpy import float32 as f32

from acquisition.arrays import Array
from inference.background.state import CELL_ROWS, DARK_SIGMAS, Background
from inference.compiling import inlined, kernel

MOST_ROUNDS = 6
OUTLIER_SIGMAS = 3.0
LINE_ERROR = 0.5  # a line's height and place in the last frame tell this frame's only roughly
EDGE_ERROR = 0.1  # of a flare's height: what is left of its step at the filter edge
# How much the baseline may bend from knot to knot: this many noise units, and this share of a
# flare's height. A stiff baseline leaves broad lines alone, and a flare needs a supple one.
QUIET_BEND = 0.02
FLARE_BEND = 0.04
# These hold the two gains near 1 and 0 on a particle that is too dim to measure them by.
GAIN_PRECISION, CONTINUUM_PRECISION = 4.0, 25.0

# Sums are named for their factors: weight w, misfit r, template t and continuum c. The rows of
# `cell_work` are four sums over each cell, the splines that fit r, t and c, and the solver's own.
W, WR, WT, WC, SMOOTH_R, SMOOTH_T, SMOOTH_C, NEAR, FAR = range(CELL_ROWS)


@inlined
def fit_frame(background: Background, counts: Array, valid: Array, lines: Array) -> None:
    """Leave this frame's level, variance and residual in `background`.

    `valid` is 0 at pixels to ignore and 1 elsewhere; `lines` is what is expected on top.
    """
    n_cells = len(background.knots) - 2
    # Regressing on the template itself would shrink the gain, since the template is noisy too.
    template, guide = background.template, background.guide
    before, after, inner = template[:-2], template[2:], guide[1:-1]
    for i in range(len(inner)):
        inner[i] = f32(0.5) * (before[i] + after[i])
    guide[0], guide[-1] = template[1], template[-2]
    _evaluate(background, counts)
    for _ in range(MOST_ROUNDS):
        _weigh(background, valid, lines)
        improvement = _step(background, lines)
        _evaluate(background, counts)
        if improvement < 0.6 * n_cells + 8:  # no more than fitting noise would give
            break


@kernel
def has_lit_up(background: Background) -> bool:
    """Whether light has come to a scan that began in the dark, so that the template is useless."""
    scalars, knots = background.scalars[0], background.knots
    if not scalars["is_dark"] or scalars["n_frames"] == 0:
        return False
    rise = scalars["flare"] + knots[len(knots) // 2]
    return bool(rise > DARK_SIGMAS * scalars["noise"])


@inlined
def usable_gain(background: Background) -> np.float32:
    """The gain, but safe to divide by when the shutter is closed."""
    return f32(max(background.scalars[0]["gain"], 0.1))


@inlined
def _draw_spline(background: Background) -> None:
    knots, cell_px = background.knots, background.cell_px
    low = high = knots[1]
    for cell in range(len(knots) - 2):
        before, here, after = knots[cell], knots[cell + 1], knots[cell + 2]
        low, high = min(low, here), max(high, here)
        start, slope = f32((before + here) / 2), f32((here - before) / cell_px)
        bend = f32((before - 2 * here + after) / (2 * cell_px**2))
        values = background.spline[cell * cell_px : (cell + 1) * cell_px]
        for i in range(len(values)):
            x = f32(i) + f32(0.5)
            values[i] = start + x * (slope + x * bend)
    background.scalars[0]["flare"] = high - low


@inlined
def _evaluate(background: Background, counts: Array) -> None:
    """The level, residual and noise that the present gains and knots give."""
    _draw_spline(background)
    scalars, spline, level = background.scalars[0], background.spline, background.level
    gain, continuum_gain = scalars["gain"], scalars["continuum_gain"]
    template, continuum, residual = background.template, background.continuum, background.residual
    for i in range(len(counts)):
        level[i] = gain * template[i] + continuum_gain * continuum[i] + spline[i]
        residual[i] = counts[i] - level[i]
    at_zero, per_count = scalars["variance_at_zero"], scalars["variance_slope"]
    variance, least, total = background.variance, scalars["least_variance"], f32(0)
    for i in range(len(counts)):
        variance[i] = max(at_zero + per_count * level[i], least)
        total += variance[i]
    scalars["noise"] = np.sqrt(total / len(counts))


@inlined
def _weigh(background: Background, valid: Array, lines: Array) -> None:
    """Trust pixels less under lines, and where they stand out further than most do."""
    weight, residual, variance = background.weight, background.residual, background.variance
    template_variance, edge = background.template_variance, background.edge
    gain, flare = background.scalars[0]["gain"], background.scalars[0]["flare"]
    misfit = f32(0)
    for i in range(len(weight)):
        unknown = (f32(LINE_ERROR) * lines[i]) ** 2 + (f32(EDGE_ERROR) * flare * edge[i]) ** 2
        weight[i] = valid[i] / (variance[i] + gain * gain * template_variance[i] + unknown)
        misfit += np.sqrt(min(weight[i] * (residual[i] - lines[i]) ** 2, f32(400)))
    scatter = max(1.25 * float(misfit) / len(weight), 1.0)  # a standard deviation, from the mean
    per_outlier = f32(1 / (OUTLIER_SIGMAS * scatter) ** 2)
    for i in range(len(weight)):
        distance = per_outlier * weight[i] * (residual[i] - lines[i]) ** 2
        weight[i] /= f32(1) + distance * min(distance, f32(4))


@inlined
def _step(background: Background, lines: Array) -> float:
    """One Gauss-Newton step of both gains and the knots. Returns the fall in chi-square."""
    scalars, knots, work = background.scalars[0], background.knots, background.cell_work
    n_cells = len(knots) - 2
    tr, cr, tt, tc, cc = _sum_cells(background, lines)
    tr, tt = tr + GAIN_PRECISION * (1 - scalars["gain"]), tt + GAIN_PRECISION
    cr, cc = cr - CONTINUUM_PRECISION * scalars["continuum_gain"], cc + CONTINUUM_PRECISION

    stiffness = 1 / ((QUIET_BEND * scalars["noise"]) ** 2 + (FLARE_BEND * scalars["flare"]) ** 2)
    wr, wt, wc = work[WR], work[WT], work[WC]
    for cell in range(n_cells - 2):  # the bends that the spline has already pull it straight
        force = stiffness * (knots[cell + 1] - 2 * knots[cell + 2] + knots[cell + 3])
        wr[cell] -= force
        wr[cell + 1] += 2 * force
        wr[cell + 2] -= force
    _solve_smooth(work, n_cells, stiffness)

    # The gains are fitted to what the spline cannot take up.
    smooth_r, smooth_t, smooth_c = work[SMOOTH_R], work[SMOOTH_T], work[SMOOTH_C]
    improvement = 0.0
    for cell in range(n_cells):
        improvement += wr[cell] * smooth_r[cell]
        tr -= wt[cell] * smooth_r[cell]
        cr -= wc[cell] * smooth_r[cell]
        tt -= wt[cell] * smooth_t[cell]
        tc -= wt[cell] * smooth_c[cell]
        cc -= wc[cell] * smooth_c[cell]
    cc = max(cc, CONTINUUM_PRECISION)
    t_step = (tr - tc * cr / cc) / max(tt - tc * tc / cc, GAIN_PRECISION)
    c_step = (cr - tc * t_step) / cc
    scalars["gain"] += t_step
    scalars["continuum_gain"] += c_step
    for cell in range(n_cells):
        knots[cell + 1] += smooth_r[cell] - t_step * smooth_t[cell] - c_step * smooth_c[cell]
    # The spline runs straight on at both ends.
    knots[0] = 2 * knots[1] - knots[min(2, n_cells)]
    knots[n_cells + 1] = 2 * knots[n_cells] - knots[max(n_cells - 1, 1)]
    return float(improvement + t_step * tr + c_step * cr)


@inlined
def _sum_cells(background: Background, lines: Array) -> tuple[float, float, float, float, float]:
    """Put each cell's w, wr, wt and wc in `cell_work`. Returns the totals of the other products."""
    work, cell_px = background.cell_work, background.cell_px
    tr = cr = tt = tc = cc = 0.0
    for cell in range(len(background.knots) - 2):
        span = slice(cell * cell_px, (cell + 1) * cell_px)
        weight, residual, expected = background.weight[span], background.residual[span], lines[span]
        template, continuum = background.guide[span], background.continuum[span]
        origin = continuum[0]  # sums about it keep their digits in single precision
        w = wr = wt = wc = wtr = wcr = wtt = wtc = wcc = f32(0)
        for i in range(len(weight)):
            r, t, c = residual[i] - expected[i], template[i] - origin, continuum[i] - origin
            w += weight[i]
            wr += weight[i] * r
            wt += weight[i] * t
            wc += weight[i] * c
            wtr += weight[i] * t * r
            wcr += weight[i] * c * r
            wtt += weight[i] * t * t
            wtc += weight[i] * t * c
            wcc += weight[i] * c * c
        base = np.float64(origin)
        work[W, cell], work[WR, cell] = w, wr
        work[WT, cell], work[WC, cell] = wt + base * w, wc + base * w
        tr += wtr + base * wr
        cr += wcr + base * wr
        tt += wtt + base * (wt + work[WT, cell])
        tc += wtc + base * (wt + work[WC, cell])
        cc += wcc + base * (wc + work[WC, cell])
    return tr, cr, tt, tc, cc


@inlined
def _solve_smooth(work: Array, n: int, stiffness: float) -> None:
    """Whittaker's smoother: solve (diag(W) + stiffness D'D) x = WR, and likewise WT and WC.

    D takes second differences. The matrix is factored as LDL', and NEAR and FAR are the two bands
    of L. The three systems share the loops, since each step must wait for the one before.
    """
    near, far = work[NEAR], work[FAR]
    smooth_r, smooth_t, smooth_c = work[SMOOTH_R], work[SMOOTH_T], work[SMOOTH_C]
    pivot_1 = pivot_2 = near_1 = far_1 = far_2 = 0.0  # the suffix counts cells back
    r_1 = r_2 = t_1 = t_2 = c_1 = c_2 = 0.0
    for i in range(n):
        # Whether cell i is the first, the middle and the last point of some second difference.
        first, middle, last = i < n - 2, 0 < i < n - 1, i > 1
        diagonal = work[W, i] + stiffness * (first + 4 * middle + last + 1e-9)
        pivot = diagonal - near_1 * near_1 * pivot_1 - far_2 * far_2 * pivot_2
        r_1, r_2 = work[WR, i] - near_1 * r_1 - far_2 * r_2, r_1
        t_1, t_2 = work[WT, i] - near_1 * t_1 - far_2 * t_2, t_1
        c_1, c_2 = work[WC, i] - near_1 * c_1 - far_2 * c_2, c_1
        inverse = 1 / pivot
        near[i] = (-2 * stiffness * (first + middle) - far_1 * near_1 * pivot_1) * inverse
        far[i] = stiffness * first * inverse
        smooth_r[i], smooth_t[i], smooth_c[i] = r_1 * inverse, t_1 * inverse, c_1 * inverse
        pivot_1, pivot_2, near_1, far_1, far_2 = pivot, pivot_1, near[i], far[i], far_1
    r_1 = r_2 = t_1 = t_2 = c_1 = c_2 = 0.0
    for i in range(n - 1, -1, -1):
        r_1, r_2 = smooth_r[i] - near[i] * r_1 - far[i] * r_2, r_1
        t_1, t_2 = smooth_t[i] - near[i] * t_1 - far[i] * t_2, t_1
        c_1, c_2 = smooth_c[i] - near[i] * c_1 - far[i] * c_2, c_1
        smooth_r[i], smooth_t[i], smooth_c[i] = r_1, t_1, c_1
