"""Files: bytes into text and cells, and outputs that are written whole or not at all."""
