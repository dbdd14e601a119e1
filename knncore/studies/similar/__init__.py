"""What is like this row, and which rows are odd or near-duplicates?"""
