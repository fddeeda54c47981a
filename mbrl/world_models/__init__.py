"""Latent dynamics models and their uncertainty penalties."""
