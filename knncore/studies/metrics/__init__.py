"""Does the distance or the scaling matter here, and where?"""
