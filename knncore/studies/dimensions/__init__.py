"""Why do more features hurt?"""
