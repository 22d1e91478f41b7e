"""How do many games step together?"""

from typing import TYPE_CHECKING

from war_env.support import lazy

if TYPE_CHECKING:
    from war_env.batch.batch import Batch, Step
else:
    __getattr__, __dir__ = lazy.attributes(__name__)

__all__ = ["Batch", "Step"]
