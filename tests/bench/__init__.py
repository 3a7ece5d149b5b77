"""The benchmarks. Each prints ratios to a peer that ran in the same minutes."""
