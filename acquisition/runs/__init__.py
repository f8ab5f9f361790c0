"""Running an instrument: scans, controls, references, reconnection and unattended plans."""
