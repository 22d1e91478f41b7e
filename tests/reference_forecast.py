"""The forecast of docs/observation.md in plain Python. It shares no code with the engine.

Piles are lists of ranks from the top, with 0 for an unseen card, and the observer's comes first.
A place is an index into them, so the cards that the observer puts under next get the places
`len(piles[0])`, `len(piles[0]) + 1`, and so on.
"""

import math


def strength(rules, rank):
    return rules.ranks + 1 - rank if rules.low_wins else rank


def is_war(rules, turned):
    strengths = [strength(rules, rank) for rank in turned]
    return strengths.count(max(strengths)) > 1 or (rules.automatic_war and 1 in turned)


def play_ahead(rules, piles):
    """Each battle's winner and pot, from where all cards are known to the shortest pile's end.

    Also the cards of a war that is open by then, and the place that will decide it.
    """
    playing = {seat: pile for seat, pile in enumerate(piles) if pile}
    if len(playing) < 2:
        return [], [], None
    battles, pot = [], []
    deciding = first = max(pile.count(0) for pile in piles)
    for place in range(first, min(map(len, playing.values()))):
        turned = {seat: pile[place] for seat, pile in playing.items()}
        pot += turned.values()
        if place < deciding:
            continue
        if is_war(rules, list(turned.values())):
            deciding += rules.face_down + 1
        else:
            battles.append((max(turned, key=lambda seat: strength(rules, turned[seat])), pot))
            pot, deciding = [], place + 1
    return battles, pot, deciding if pot else None


def forecast(rules, piles, pot):
    """The fields from `meets` to `lead`, as `war_env.decode` gives them."""
    own = len(piles[0])
    places = range(own, own + min(2 * rules.face_down + 4, 16))
    battles, open_war, deciding = play_ahead(rules, piles)

    def extremes(cards):
        strengths = [strength(rules, rank) for rank in cards if rank]
        return max(strengths, default=0), min(strengths, default=0)

    # For each place of each pile, the most and the least strength that it may have.
    future = [[extremes([rank]) for rank in pile] for pile in piles]
    if not any(0 in pile for pile in piles):  # else nobody knows where the pots will go
        for winner, won in battles:
            future[winner] += [extremes(won)] * len(won)
    rivals = []
    for place in places:
        there = [(0, 0), *(pile[place] for pile in future[1:] if place < len(pile))]
        rivals.append((max(most for most, _ in there), max(least for _, least in there)))

    def share(holds):
        """For each place: the rival's strongest and weakest card count half each."""
        return [sum(0.5 for rival in both if rival and holds(rival)) for both in rivals]

    high, low = extremes(pot)
    met = [share(strength(rules, rank).__eq__) for rank in range(1, rules.ranks + 1)]
    worth = math.floor(sum(1 + 8 * (strength(rules, rank) / rules.ranks) ** 4 for rank in open_war))
    gained = sum(len(won) for winner, won in battles if winner == 0)
    spent = sum(len(won) for _, won in battles) // max(sum(map(bool, piles)), 1)
    return {
        "meets": [[of_rank[ahead] for of_rank in met] for ahead in range(3)],
        "rival": [sum(both) / 2 / rules.ranks for both in rivals],
        "face_down": [deciding is not None and place < deciding for place in places],
        "decides": [place == deciding for place in places],
        "high_wins": share(lambda rival: high > rival),
        "high_ties": share(lambda rival: high == rival),
        "low_wins": share(lambda rival: low > rival),
        "low_ties": share(lambda rival: low == rival),
        "stake": worth / (worth + 16),
        "next_pot": future[0][own] if len(future[0]) > own else (0, 0),
        "lead": min(max(own + gained - spent, 0), rules.ranks * rules.suits),
    }
