"""The one way to split rows, predict the held-out ones, score them and compare two models."""
