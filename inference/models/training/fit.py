"""From labelled spectra to a whole model."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np
from threadpoolctl import threadpool_limits

from acquisition.arrays import Array
from inference.models.model import Model
from inference.models.options import CLASSICAL, NETWORKS, PEAK_MODELS, TrainOptions, check_method
from inference.models.peaks import PeakFeatures
from inference.models.training.auto import fit_auto
from inference.models.training.calibration import calibrate
from inference.models.training.chemometrics import fit_pca_lda, fit_pls
from inference.models.training.samples import Fit, Samples, others
from inference.models.training.ssdna import fit_peaks, fit_reservoir
from inference.models.training.strangers import find_outliers, fit_novelty


@dataclass(frozen=True, eq=False)
class Trained:
    model: Model
    fit: Fit  # its held-out scores have a row for each spectrum, and NaN for an outlier
    outliers: Array  # the rows that were left out


def fit_model(method: str, samples: Samples, options: TrainOptions) -> Trained:
    """Every class must have a spectrum in `samples`."""
    check_method(method, "classifier" if samples.classes else "regressor")
    # On a busy PC, BLAS threads that wait for each other cost ten times more than one alone.
    with threadpool_limits(1):
        outliers = np.empty(0, int) if options.keep_outliers else find_outliers(samples)
        rows = others(outliers, len(samples))
        kept = samples[rows]
        fit = _fit_core(method, kept, options)
        novelty = fit_novelty(kept, fit.core.uses_intensity, options.seed)
    model = Model(
        method=method,
        n_spectra=len(kept),
        x=samples.axis.values,
        x_unit=samples.axis.unit,
        background=samples.background,
        task=calibrate(fit.held_out, kept),
        core=fit.core,
        novelty=novelty,
    )
    held_out = np.full(samples.targets.shape, np.nan)
    held_out[rows] = fit.held_out
    return Trained(model, replace(fit, held_out=held_out), outliers)


def _fit_core(method: str, samples: Samples, options: TrainOptions) -> Fit:
    # Torch and scikit-learn take seconds to import, and most models need neither.
    if method in NETWORKS:
        from inference.models.training.descent import fit_network

        return fit_network(method, samples, options)
    if method in CLASSICAL:
        from inference.models.training.classical import fit_classical

        return fit_classical(method, samples, options)
    if method in PEAK_MODELS:
        return fit_peaks(cast(PeakFeatures, method), samples, options)
    fitters = {"auto": fit_auto, "pls": fit_pls, "pca-lda": fit_pca_lda, "reservoir": fit_reservoir}
    return fitters[method](samples, options)
