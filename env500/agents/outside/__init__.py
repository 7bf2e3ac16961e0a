"""Agents from users' files and programs."""
