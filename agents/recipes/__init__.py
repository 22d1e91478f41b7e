"""How is an agent made of others stored? As a recipe: agent format 3.

A recipe holds built-in names, numbers and networks, so loading one runs none of the sender's code.
"""
