// The README's program, which tests/packaging builds in each way that a user might.

// sample: README/rondo
