"""Analysis of files, from one scan to an archive."""
