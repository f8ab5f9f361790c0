"""Sample physics, a wire-level twin of each instrument, and replay."""
