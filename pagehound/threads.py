"""Work is spread by processes and requests, so libraries' own thread pools would only compete."""

ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"}
"""For the environment, before NumPy, FAISS or OpenCV is imported."""
