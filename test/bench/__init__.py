"""Times wavegate beside its peers. `make bench BENCH=--help` says how to run a part."""
