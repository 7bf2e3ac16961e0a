"""What any program needs, and none of it about 500: checks, files and workers."""
