"""Brings a user's model to a form that does not depend on how it was spelled.

It is taken apart into operations on bytes, whose words, order, steps and loops are found anew.
"""
