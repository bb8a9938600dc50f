"""The layer recursion in exact arithmetic: closed forms, series at t = ±1 and their leading terms."""
