"""What `make crash` changes."""

import os

IS_LONG = "CRASH_ROUNDS" in os.environ
ROUNDS = int(os.environ.get("CRASH_ROUNDS", "1"))
SEED = int(os.environ.get("CRASH_SEED", "1"))
