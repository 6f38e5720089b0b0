"""Read and write users' files, leaving their cells as they are."""
