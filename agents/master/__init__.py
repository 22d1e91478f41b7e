"""The agents `expert`, a network, and `master`, a search that the network guides.

One decision of `master` goes through these modules, from the top:

1. `war_env.agents.master.players` runs the search, and samples an action from its values.
2. `search` picks the few actions that the network scores best. It determinizes the game, tries
   each of those actions in it, and has the network play on in every seat.
3. `network` is the forward pass, which gives a score and a value for each legal action.
4. `features` encodes what the deciding seat knows as the network's sparse input.
5. `forecast` plays the known piles ahead, to tell the features which cards will meet.

`expert_iteration` trains the network on the results of that search, and `storage` keeps it.
"""
