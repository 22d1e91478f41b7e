"""Read a given deal, from lists of ranks or from text as people write it.

`tokens` splits a text into lines and tokens, `layouts` groups the tokens into piles, and `reading`
chooses among the layouts and converts the piles to ranks.
"""

from war_env.game.deals.reading import NO_DEAL, Deal, encode_deal, encode_deals, read_deal

__all__ = ["NO_DEAL", "Deal", "encode_deal", "encode_deals", "read_deal"]
