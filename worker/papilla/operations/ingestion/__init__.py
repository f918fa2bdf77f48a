"""Bringing sources into datasets."""
