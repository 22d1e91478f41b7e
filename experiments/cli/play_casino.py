"""Casino War in the terminal: the shoe that `war/Casino-v0` deals on the evaluation stream."""

import contextlib
import sys

from war_env.casino import shoe
from war_env.casino.edges import tie_bet_value, war_value
from war_env.casino.table import Table
from war_env.engine.state import Record
from war_env.experiments.cli.keyboard import read_key, single_keys
from war_env.experiments.cli.play_screen import HINT, LEAVE
from war_env.game.seeds import check_seed, fresh_seed, key_for
from war_env.render.text import hand_words, unseen_words
from war_env.support import checks

_BEFORE_A_HAND = {"d": (0, "deal"), "t": (1, "bet on a tie, and deal")}
_AT_A_TIE = {"w": (1, "go to war"), "s": (0, "surrender")}


def play_casino(table: Table, seed: int | None, view: str = "counting") -> None:
    counts = checks.one_of("view of Casino War", view, ("table", "counting")) == "counting"
    seed = fresh_seed() % 10**6 if seed is None else check_seed(seed)
    state = table.shoes()[0]
    shoe.fill(state, key_for(seed, "evaluation"), 0)
    print(f"Casino War: {table.cards} cards, seed {seed}. You bet 1 a hand; the higher card wins.")
    print(f"A bet on a tie pays {table.tie_pays} to 1. At a tie you surrender half your bet, or go")
    print("to war: then a lower card loses 2, and any other wins 1.")
    hands, winnings = 0, 0.0
    with single_keys(), contextlib.suppress(EOFError):
        while not shoe.is_spent(state):
            begins = not state["at_tie"]
            print(f"\n{unseen_words(state['unseen'].tolist())}" if counts and begins else "")
            won = shoe.decide(state, _ask(state))
            hands, winnings = hands + begins, winnings + won
            cards = ([rank for rank in state[who].tolist() if rank] for who in ("own", "dealer"))
            result = f"you {'win' if won > 0 else 'lose'} {abs(won):g}" if won else "a tie"
            print(f"Hand {hands}: {hand_words(*cards)}; {result}. Winnings {winnings:+g}")
        print("\nThe cut card is out.")
    if state["at_tie"]:
        winnings += shoe.decide(state, 0)
        print("Leaving at a tie surrenders it.")
    print(f"Winnings after {hands} {'hand' if hands == 1 else 'hands'}: {winnings:+g}")


def _ask(state: Record) -> int:
    choices = _AT_A_TIE if state["at_tie"] else _BEFORE_A_HAND
    offer = "  ".join(f"[{key}] {name}" for key, (_, name) in choices.items())
    while True:
        print(f"{offer}  [{HINT}] hint  [{LEAVE}] leave > ", end="")
        try:
            key = read_key(spaces=sys.stdin.isatty()).lower().replace(" ", "d")
        except EOFError:
            key = LEAVE
        print(key if key.isprintable() else "")
        if key in choices:
            return choices[key][0]
        if key == LEAVE:
            raise EOFError
        print(_hint(state) if key == HINT else "That key does nothing here.")


def _hint(state: Record) -> str:
    if state["at_tie"]:
        war = war_value(state["unseen"], bool(state["tie_bonus"]))
        return f"On average, going to war pays {war:+.3f} and surrender {shoe.SURRENDER:+.3f}."
    tie_bet = tie_bet_value(state["unseen"], state["tie_pays"])
    return f"On average, a bet on a tie pays {tie_bet:+.3f}, and leaving it {0:+.3f}."
