"""Reports, plots and the command line."""
