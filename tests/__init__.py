import os

# Before NumPy or torch loads. Two test workers whose thread pools spin run ten times slower.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
