"""What the checks on neural kernels share: networks as cases, the case table, and measured decay."""
