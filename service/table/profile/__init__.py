"""What a pass over a file learns of each column: its type, levels and counts."""
