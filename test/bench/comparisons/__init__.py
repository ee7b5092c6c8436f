"""Each module here is one path, and is found by its file name. It has:

SHAPES: the shapes to time.
contenders(workload, kafka): a context manager that sets up what the runs share, and yields Contenders.
"""

from collections.abc import Callable

from bench.measure import Measurement

# Each program's name, and a function that runs it once and checks its output. Ratios refer to the first.
Contenders = dict[str, Callable[[], Measurement]]
