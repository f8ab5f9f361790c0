"""Where networks are trained. Once trained, they run on the CPU in ONNX Runtime."""

import torch


def training_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")
