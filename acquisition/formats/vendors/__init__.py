"""The binary and XML formats of instrument makers."""
