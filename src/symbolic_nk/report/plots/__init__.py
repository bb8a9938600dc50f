"""Pictures. Only these files import matplotlib."""
