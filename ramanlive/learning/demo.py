"""The models and bands of `ramanlive demo`. To train the models again:

python -m ramanlive.learning.demo
"""

from pathlib import Path

from inference.models.settings import BandSettings, ModelSettings

MODELS_FOLDER = Path(__file__).parent / "demo_models"


def demo_analysis(scene: str) -> tuple[list[ModelSettings], list[BandSettings]]:
    """For the scene `spores` or `dna`."""
    path = MODELS_FOLDER / f"{scene}.model"
    if scene == "spores":
        band = BandSettings(name="Ca-DPA", centre_cm1=1017, width_cm1=44, alert_below=100)
        return [ModelSettings(name="species", path=path)], [band]
    band = BandSettings(name="Adenine ring", centre_cm1=732, width_cm1=70)
    return [ModelSettings(name="adenine", path=path)], [band]


def train_demo_models(folder: Path) -> None:
    from inference.models.options import TrainOptions
    from inference.models.storage import save_model
    from inference.models.training.fit import fit_model
    from ramanlive.learning.simulated import dna_samples, spore_samples

    folder.mkdir(exist_ok=True)
    # The demo may run at any rate, so its models see a range of exposures.
    exposures = (0.3, 1.0, 3.0, 10.0)
    for scene, method, samples in (
        ("spores", "pca-lda", spore_samples(8, 60, seed=1000, lights=exposures)),
        ("dna", "pls", dna_samples(8, 60, seed=1000, lights=exposures)),
    ):
        save_model(fit_model(method, samples, TrainOptions()).model, folder / f"{scene}.model")


if __name__ == "__main__":
    train_demo_models(MODELS_FOLDER)
