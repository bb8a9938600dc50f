"""The whole spectrum of a kernel, and how fast a target is learned with it."""
