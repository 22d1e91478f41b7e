"""The network's inputs: where each block begins, and how they are listed.

Few are other than zero, so a decision is a list of *notes*, each an input and its amount. The
first notes hold for all actions, and a stretch for each legal action follows. Cards are counted
from the strongest, so that one input means the same in decks of any size.
"""

from war_env.agents.master.bags import STRENGTHS, above, count_of, weakest
from war_env.engine.compiler import inline
from war_env.engine.state import Array, Record

CARDS = STRENGTHS
WINDOW = 4  # places, from that of the card in question, which are described one by one
ROLES, SIGNS, CERTAINTIES, FEW, STEPS, LEADS = 3, 3, 4, 8, 17, 25
MEETING = ROLES * (2 * CARDS + 2 * SIGNS * SIGNS)

_inputs = 0


def _block(size: int) -> int:
    global _inputs
    _inputs += size
    return _inputs - size


# Of the position. Three *moments* are now, the end of the shortest pile, and the action's place.
PHASE, SEATS, UNSEEN_CARDS, POT_CARDS = _block(3), _block(FEW), _block(FEW), _block(12)
CERTAINTY = _block(CERTAINTIES)  # how sure the cards are that the action will meet
LEAD = _block(LEADS)  # by how much the own pile is longer than the shortest of the others
SHARE, SHARE_STEP = _block(3), _block(3 * STEPS)  # of the deck, at each moment
SHORT = _block(6 * FEW)  # the own pile and the shortest other, if nearly spent, at each moment
HOLDINGS = _block(3 * CARDS)  # own cards above a fair share, and their change to each moment
BEST = _block(2 * FEW)  # how many aces and kings, at the end of the shortest pile
RIVALS = _block(12)  # each one's cards and best cards, the richest first
PRISONERS = _block(2 * CARDS)  # own, and all the rivals'
TOPS = _block(3 * CARDS)  # own top card, the best of the rivals', and their best prisoner
# Of an action.
ACTION, REST = _block(3 * CARDS), _block(2 * CARDS)  # its card; the best and worst left in the pot
PLACES = _block(2 * WINDOW * MEETING)  # the cards that meet; apart for playing and ordering
GAINS = _block((CERTAINTIES + 1) * (CARDS + 1))  # cards won and lost there
TIES = _block(2 * CERTAINTIES * SIGNS * CARDS)  # wars that another order would start
LEFT = _block(2 * FEW)  # as SHORT, after those places
THREAT = _block(2 * SIGNS * SIGNS)  # the card played, against the rivals' tops and prisoners
INPUTS = _inputs

MOST_NOTES = 2048
COUNT = MOST_NOTES  # the entry of `notes` that says how many there are
NOTES_SIZE = MOST_NOTES + 1


@inline
def note(notes: Array, amounts: Array, index: int, amount: float) -> None:
    count = notes[COUNT]
    notes[count], amounts[count] = index, amount
    notes[COUNT] = count + (amount != 0)


@inline
def flag(notes: Array, amounts: Array, index: int) -> None:
    note(notes, amounts, index, 1.0)


@inline
def level(rules: Record, strength: int) -> int:
    """A card's place in a block of CARDS; 0 if it is unseen, or there is none."""
    return min(strength + (CARDS - 1 - rules.top_rank) * (strength > 0), CARDS - 1)


@inline
def note_change(
    rules: Record, notes: Array, amounts: Array, block: int, before: int, after: int
) -> None:
    """The difference between two bags."""
    differing = before ^ after
    while differing:
        strength = weakest(differing)
        change = count_of(after, strength) - count_of(before, strength)
        note(notes, amounts, block + level(rules, strength), change / 2)
        differing = above(differing, strength)


@inline
def sign(first: int, second: int) -> int:
    """0, 1 or 2, as the first is less, equal or more."""
    return (first >= second) + (first > second)
