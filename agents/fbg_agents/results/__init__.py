"""What a comparison gives: its statistics, tables, plots and files."""
