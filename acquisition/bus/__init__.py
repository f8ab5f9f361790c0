"""ZeroMQ feeds: live entries by PUB/SUB, with a request socket that fills every gap."""
