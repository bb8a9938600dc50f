"""`Kernel`, which holds the methods that all kernels share, and kernels from a formula."""
