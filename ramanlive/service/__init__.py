"""The supervised processes of the live service."""
