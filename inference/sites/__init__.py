"""Which atom of the molecule the metal touches, from calculated and measured line shifts."""
