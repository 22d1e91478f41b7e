"""How do the strategies that the engine plays itself decide?"""
