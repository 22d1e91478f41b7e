"""Which cards a given deal puts where: from lists of ranks, and from text as people write it."""

from war_env.game.deals.reading import NO_DEAL, Deal, encode_deal, encode_deals, read_deal

__all__ = ["NO_DEAL", "Deal", "encode_deal", "encode_deals", "read_deal"]
