"""Searches the recipes of a job for the one that suits a budget best."""
