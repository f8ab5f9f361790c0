"""Kinds of event, told apart by their mean spectrum."""
