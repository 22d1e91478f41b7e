"""From the words of piles to ranks that the deck has."""

from collections import Counter

from war_env.game.cards import ACE_VALUE, deck_faces, face, face_in, face_of_value, rank_of
from war_env.game.deals.labels import in_seat_order
from war_env.game.deals.lists import wrong_number_of_piles
from war_env.game.deals.tokens import HALF_BRACKETED, LOOSE, Pile, Word, plain
from war_env.ruleset import Rules
from war_env.support import checks

_MIXED = 'the deal mixes faces with numbers, which are ranks; quote all, as in "10"'


def ranks_in(piles: list[Pile], rules: Rules) -> list[list[int]]:
    """Each seat's ranks. Strings are faces, except for bare numbers in square brackets."""
    if _is_bracketed_ranks([word for pile in piles for word in pile.words]):
        piles = as_numbers(piles)
    if rules.top_rank < ACE_VALUE and _has_ace_value(piles):  # which can be no rank
        piles = as_faces(piles, rules) or piles
    words = [word for pile in piles for word in pile.words]
    if len(piles) != rules.players:
        # An unknown word explains more than a wrong number of piles does.
        for word in words:
            _rank(word, rules)
        raise wrong_number_of_piles(len(piles), rules)
    if len({isinstance(word.card, str) for word in words}) > 1:
        raise ValueError(_MIXED)
    piles = in_seat_order(piles)
    for seat, pile in enumerate(piles):
        if not pile.words:
            raise ValueError(f"the deal gives seat {seat} no card")
    count_cards(words, rules)
    return [[_rank(word, rules) for word in pile.words] for pile in piles]


def count_cards(words: list[Word], rules: Rules) -> Counter[int]:
    """How many there are of each rank. Raises if the deck does not have them."""
    seen: Counter[int] = Counter()
    for word in words:
        rank = _rank(word, rules)
        seen[rank] += 1
        if seen[rank] > rules.copies[rank - 1]:
            name = face(rules, rank) if isinstance(word.card, str) else f"rank {rank}"
            field, copies = "jokers" if rank > rules.ranks else "suits", rules.copies[rank - 1]
            raise ValueError(
                f"{word.where} of the deal: {word.card!r} is one card too many, "
                f"as the deck has only {copies} of {name} ({field}={copies})"
            )
    return seen


def is_number(word: Word) -> bool:
    return isinstance(word.card, str) and word.card.isdecimal() and len(word.card) < 10


def as_numbers(piles: list[Pile]) -> list[Pile]:
    return [
        Pile(label, [word._replace(card=int(word.card)) for word in words])
        for label, words in piles
    ]


def as_faces(piles: list[Pile], rules: Rules) -> list[Pile] | None:
    """If all cards are values from 2 to 14 that the deck has, the same piles as faces."""
    named = [
        Pile(label, [word._replace(card=face_of_value(rules, word.card)) for word in words])
        for label, words in piles
    ]
    return named if all(word.card for pile in named for word in pile.words) else None


def _has_ace_value(piles: list[Pile]) -> bool:
    return str(ACE_VALUE) in [str(word.card) for pile in piles for word in pile.words]


def _is_bracketed_ranks(words: list[Word]) -> bool:
    def is_bare(word: Word) -> bool:
        return word.brackets >= 0 and not word.quoted and is_number(word)

    if not any(map(is_bare, words)):
        return False
    # In [A, K, 10] the letters are as bare as the number, so all are faces.
    if any(w.brackets != LOOSE and not w.quoted and not is_number(w) for w in words):
        return False
    if broken := next((word for word in words if word.brackets == HALF_BRACKETED), None):
        raise ValueError(f"{broken.where} of the deal: a square bracket has no partner")
    if not all(map(is_bare, words)):
        raise ValueError(_MIXED)
    return True


def _rank(word: Word, rules: Rules) -> int:
    if not isinstance(word.card, str):
        return checks.whole_number(
            f"a rank in {word.where} of the deal", word.card, 1, rules.top_rank
        )
    if rank := rank_of(rules, plain(word.card).strip()):
        return rank
    if face_in(word.card) == "1" != word.card:
        raise ValueError(
            f"{word.where} of the deal: {word.card!r} could be the ace, or the lowest card; "
            f"write the ace as A or {ACE_VALUE}, or give ranks without suits"
        )
    raise ValueError(
        f"{word.where} of the deal: unknown card {checks.shown(word.card)}; "
        f"with ranks={rules.ranks} and jokers={rules.jokers}, "
        f"the deck has {' '.join(deck_faces(rules))}"
    )
