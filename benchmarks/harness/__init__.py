"""What the benchmarks share with the tests."""
