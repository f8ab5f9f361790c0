"""Twins of the Andor SDK2 and Shamrock libraries."""
