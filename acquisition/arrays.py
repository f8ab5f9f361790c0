"""The array type used in annotations. Shapes and dtypes are given beside each use."""

from typing import Any

import numpy as np

type Array = np.ndarray[Any, np.dtype[Any]]
