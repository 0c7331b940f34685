"""Following a stream that changes: windows, drift, staleness, contrasts and watches."""
