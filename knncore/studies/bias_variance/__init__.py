"""Why are small and large K both bad?"""
