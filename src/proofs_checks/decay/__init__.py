"""Laws of decay: the networks on which they are tried, and how they are measured."""
