"""Real servers for tests and benchmarks, each on free loopback ports and in a folder of its own."""
