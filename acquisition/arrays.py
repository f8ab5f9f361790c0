"""The array type used in annotations. Shapes and dtypes are given beside each use."""

from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
