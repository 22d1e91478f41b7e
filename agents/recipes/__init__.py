"""Recipes, which store an agent that is made of others (agent format 3).

A recipe holds built-in names, numbers and networks, so loading one runs none of the sender's code.
"""
