"""How good is an agent, in one number? The frozen tasks, who may enter them, and the score."""
