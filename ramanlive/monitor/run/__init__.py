"""What the monitor keeps of the run as a whole, whether or not a page is open."""
