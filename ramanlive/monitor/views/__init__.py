"""What a page is sent. Frames are read from the feeds on demand, and none is kept."""
