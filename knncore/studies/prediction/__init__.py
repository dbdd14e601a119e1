"""What does the model say for these new rows, on what grounds, and how far can that be trusted?"""
