"""A twin of WiRE: the ECM server, and the .wdf files that it saves."""
