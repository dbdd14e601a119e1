"""What does the model look like on a plane, and why this prediction at this spot?"""
