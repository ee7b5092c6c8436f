"""Each module here is one path, and is found by its file name. It has:

SHAPES: the shapes to time.
contenders(workload, kafka): a context manager that sets up what the runs share, and yields Contenders.
"""

from collections.abc import Callable

from bench.measure import Cost

# Each program's name, wavegate's first, and a function that runs it once and checks its output.
Contenders = dict[str, Callable[[], Cost]]
