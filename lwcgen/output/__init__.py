"""The files of a build: assembly, header and report."""
