"""What does each kind of experiment do?"""
