"""What a file of reviews says, as tables and a report."""
