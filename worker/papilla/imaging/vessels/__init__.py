"""Segmenting vessels."""
