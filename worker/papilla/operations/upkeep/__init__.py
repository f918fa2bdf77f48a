"""Checking, backing up and tidying a site."""
