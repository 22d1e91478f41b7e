"""The rules of War once more: slow, plain, and sharing no code with the engine.

`Reference.play()` is a generator. It yields each real decision as (seat, phase, legal actions)
and is sent the action.
"""

import dataclasses


@dataclasses.dataclass(eq=False)
class Laid:
    seat: int
    rank: int
    layer: int


class StartOver(Exception):
    pass


class Drawn(Exception):
    pass


class Reference:
    def __init__(self, rules, deal, shuffle=None):
        self.rules, self.shuffle = rules, shuffle
        self.seats = range(rules.players)
        self.piles = [list(pile) for pile in deal]
        self.unseen = [len(pile) for pile in deal]
        self.packets = [[] for _ in self.seats]  # the sizes of the pots in each pile, from the top
        self.won = [[] for _ in self.seats]
        self.prisoners = [[] for _ in self.seats]
        self.pot, self.as_laid, self.left_out = [], [], []
        self.battles = self.wars = self.layer = 0
        self.ordering = None  # who is putting a pot under
        self.winners, self.payoffs, self.cut = [], None, False
        self.seen_cases = set()  # which rare rules came up

    # Cards

    def strength(self, rank):
        is_joker = rank > self.rules.ranks
        return -rank if self.rules.low_wins and not is_joker else rank

    def drawable(self, seat):
        waiting = self.won[seat] if self.rules.winnings == "reshuffle" else []
        return len(self.piles[seat]) + len(waiting)

    def held(self, seat):
        return self.drawable(seat) + len(self.prisoners[seat])

    def holders(self):
        return [seat for seat in self.seats if self.held(seat)]

    def clockwise_from(self, seat):
        return [(seat + steps) % len(self.seats) for steps in range(1, len(self.seats))]

    def next_card(self, seat):
        if not self.drawable(seat):
            self.seen_cases.add("prisoner in a war")
            weakest = min(self.prisoners[seat], key=self.strength)
            self.prisoners[seat].remove(weakest)
            return weakest
        if not self.piles[seat]:
            self.seen_cases.add("reshuffle")
            self.piles[seat], self.won[seat] = self.shuffle(self.won[seat]), []
            self.unseen[seat] = len(self.piles[seat])
        if self.unseen[seat]:
            self.unseen[seat] -= 1
        elif self.rules.winnings == "bottom":
            left = self.packets[seat].pop(0) - 1
            self.packets[seat][:0] = [left] if left else []
        return self.piles[seat].pop(0)

    def lay(self, seat, rank):
        self.pot.append(Laid(seat, rank, self.layer))
        return rank

    def take(self, rank, from_others_than=None):
        card = next(c for c in self.pot if c.rank == rank and c.seat != from_others_than)
        self.pot.remove(card)
        return card

    # The game

    def ask(self, seat, phase, legal):
        legal = sorted(set(legal))
        return legal[0] if len(legal) == 1 else (yield seat, phase, legal)

    def play(self):
        while len(players := self.holders()) > 1:
            if self.battles == self.rules.max_battles and self.rules.at_limit == "most_cards":
                self.seen_cases.add("most cards")
                players = self.richest()
                break
            if self.battles == self.rules.max_battles:
                self.cut = True
                self.pay(self.seats if self.rules.winnings == "aside" else players)
                return
            try:
                yield from self.battle(players)
            except StartOver:
                self.start_over(players)
            except Drawn:
                self.seen_cases.add("drawn")
                break
        if self.rules.winnings == "aside":
            players = self.richest()
        self.winners = players
        self.pay(players)

    def cards(self):
        return [len(self.piles[s] + self.won[s] + self.prisoners[s]) for s in self.seats]

    def richest(self):
        return [seat for seat in self.seats if self.cards()[seat] == max(self.cards())]

    def pay(self, sharers):
        n, k = len(self.seats), len(sharers)
        self.payoffs = [(n / k - 1 if seat in sharers else -1) / (n - 1) for seat in self.seats]

    def start_over(self, players):
        self.seen_cases.add("restart")
        cards = []
        for seat in self.seats:
            cards += self.piles[seat] + self.won[seat]
            cards += sorted(self.prisoners[seat], key=self.strength)
        cards = self.shuffle(cards + [card.rank for card in self.pot])
        each, spare = divmod(len(cards), len(players))
        lucky = players[:spare] if self.rules.leftovers == "dealt" else []
        for seat in self.seats:
            share = each + (seat in lucky) if seat in players else 0
            self.packets[seat] = []
            self.piles[seat], cards = cards[:share], cards[share:]
            self.won[seat], self.prisoners[seat], self.unseen[seat] = [], [], share
        self.left_out += cards
        self.pot = []

    def battle(self, players):
        openings = {}
        for seat in players:
            legal = [0] * (self.drawable(seat) > 0) + self.prisoners[seat]
            openings[seat] = yield from self.ask(seat, "play", legal)
        self.battles += 1
        self.layer = 0
        face_up = {}
        for seat, prisoner in openings.items():
            if prisoner:
                self.prisoners[seat].remove(prisoner)
            face_up[seat] = self.lay(seat, prisoner or self.next_card(seat))
        winner = self.decide(players, face_up)

        self.layer += 1
        for seat, prisoner in openings.items():
            if prisoner and seat != winner and self.drawable(seat):
                self.seen_cases.add("forfeit")
                self.lay(seat, self.next_card(seat))
        if self.rules.prisoners:
            others = [card.rank for card in self.pot if card.seat != winner]
            if rank := (yield from self.ask(winner, "capture", [0, *others])):
                self.prisoners[winner].append(self.take(rank, from_others_than=winner).rank)
        self.as_laid = list(self.pot)
        if self.rules.winnings == "bottom":
            self.packets[winner].append(0)
            self.ordering = winner
        while self.pot and self.rules.winnings == "bottom":
            rank = yield from self.ask(winner, "order", [card.rank for card in self.pot])
            self.piles[winner].append(self.take(rank).rank)
            self.packets[winner][-1] += 1
        self.ordering = None
        self.won[winner] += [card.rank for card in self.pot]
        self.pot = []

    def decide(self, fighters, face_up):
        """The winner of the pot."""
        just_turned, jacks = list(face_up.values()), set()
        while True:
            if not (self.rules.automatic_war and 1 in just_turned):
                leaders = self.strongest(fighters, face_up)
                if len(leaders) == 1:
                    return self.or_underdog(leaders[0], jacks.intersection(fighters), face_up)
                if self.rules.war_players == "tied":
                    fighters = leaders
            fighters, just_turned, jacks = self.round_of_war(fighters, face_up)
            while not fighters:
                fighters = self.holders()
                if not fighters:
                    raise Drawn
                self.seen_cases.add("others step in")
                if len(fighters) > 1:
                    fighters, just_turned, jacks = self.round_of_war(fighters, face_up)
            if len(fighters) == 1:
                return fighters[0]

    def strongest(self, seats, face_up):
        best = max(self.strength(face_up[seat]) for seat in seats)
        weakest, *_, top = sorted(range(1, max(self.rules.ranks, 2) + 1), key=self.strength)
        upsets = [seat for seat in seats if face_up[seat] == weakest]
        if self.rules.weakest_beats_strongest and best == self.strength(top) and upsets:
            self.seen_cases.add("upset")
            return upsets
        return [seat for seat in seats if self.strength(face_up[seat]) == best]

    def or_underdog(self, favourite, jacks, face_up):
        underdogs = [seat for seat in self.clockwise_from(favourite) if seat in jacks]
        if not (self.rules.underdog and underdogs):
            return favourite
        self.seen_cases.add("underdog")
        return self.strongest(underdogs, face_up)[0]

    def round_of_war(self, fighters, face_up):
        """The fighters left, the ranks turned face up, and who laid a jack face down."""
        self.wars += 1
        answer, layers = self.rules.out_of_cards, self.rules.face_down + 1
        if answer in ("restart", "draw") and any(self.held(seat) < layers for seat in fighters):
            raise StartOver if answer == "restart" else Drawn
        if answer == "short_war":
            answer, fighters = "last_card", [seat for seat in fighters if self.held(seat)]
            if len(fighters) == 1:
                self.seen_cases.add("short war given up")
                return fighters, [], set()
        if answer == "last_card" and not any(self.held(seat) for seat in fighters):
            return [], [], set()
        turned, jacks = [], set()
        for layer in range(layers):
            is_down = layer < layers - 1
            self.layer += 1
            if answer == "lose":
                fighters = [seat for seat in fighters if self.held(seat)]
                if len(fighters) < 2:
                    break
            keeps = 1 if answer == "last_card" and is_down else 0
            able = [seat for seat in fighters if self.held(seat) > keeps]
            laid = {seat: self.lay(seat, self.next_card(seat)) for seat in able}
            borrowers = [seat for seat in fighters if seat not in able and answer == "borrow"]
            if len(borrowers) > sum(map(self.held, self.seats)):
                fighters, borrowers = able, []
            for seat in borrowers:
                self.seen_cases.add("borrow")
                lender = max(self.clockwise_from(seat), key=self.held)
                laid[seat] = self.lay(seat, self.next_card(lender))
            if is_down:
                jacks |= {seat for seat, rank in laid.items() if rank == self.rules.ranks - 3}
            else:
                face_up.update(laid)
                turned = list(laid.values())
            if len(fighters) < 2:
                break
        return fighters, turned, jacks

    # What a seat knows

    def known_pile(self, seat, owner):
        """The pile with a 0 for each card whose place `seat` does not know."""
        pile, start = self.piles[owner], self.unseen[owner]
        if not self.rules.secret_order or seat == owner:
            return [0] * start + pile[start:]
        known, packets = [0] * start, list(self.packets[owner])
        if self.pot and self.ordering == owner:
            packets.pop()
        for size in packets:
            packet, start = pile[start : start + size], start + size
            known += packet if len(set(packet)) == 1 else [0] * size
        return known

    # The fixed strategies

    def fixed_action(self, strategy, seat, phase, legal):
        if phase != "order":
            hoards = strategy == "hoarder" or 0 not in legal
            return max(filter(None, legal), key=self.strength, default=0) if hoards else 0
        keys = {
            "high_first": lambda card: -card.rank,
            "hoarder": lambda card: -card.rank,
            "low_first": lambda card: card.rank,
            "seat_order": lambda card: card.seat,
            "own_first": lambda card: (card.seat != seat, card.seat),
            "own_last": lambda card: (card.seat == seat, card.seat),
            "latest_first": lambda card: (-card.layer, card.seat != seat),
        }
        plan = sorted(self.as_laid, key=keys[strategy])
        return plan[len(plan) - len(self.pot)].rank
