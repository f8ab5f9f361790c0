"""The monitor: one web page, and the server that fills it from the frames and results feeds."""
