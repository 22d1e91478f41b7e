"""Two-player games with a `max_battles`, solved with perfect recall on the public tree.

All that a seat hides is the order of its own pile, and every card is shown when it is played. So
an information state is a public history together with a *hand*: one of the orders that the seat's
packets can have.
"""
