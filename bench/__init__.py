"""The benchmark that `./dev bench` runs. docs/performance.md describes its method."""
