"""Opens an ONNX model to run on the calling thread."""

from functools import lru_cache
from pathlib import Path
from typing import Any

from acquisition.errors import UserError


def open_session(path: Path) -> Any:
    """A file that has not changed gives the same session, since making one takes up to 25 ms."""
    return _recent_session(path.read_bytes(), str(path))


def load_session(graph: bytes, name: str) -> Any:
    """The models are small, so a thread pool would cost more than it saves."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    try:
        return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # the runtime's errors have no narrower base in common
        raise UserError(f"{name} is damaged. Copy the model again, or train it again.") from error


_recent_session = lru_cache(maxsize=8)(load_session)
