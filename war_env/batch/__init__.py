"""How do many games step together?"""

from war_env.batch.batch import Batch, Step

__all__ = ["Batch", "Step"]
