"""What is a seat shown?"""
