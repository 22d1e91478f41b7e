"""The pictures of the envs, and the README's animation."""

import itertools

import gymnasium
import numpy as np
from PIL import Image

import war_env
from war_env import agents, casino
from war_env.game.cards import face
from war_env.render import canvas

from .pages import DOCS


def pictures():
    for preset, battles in (("three_cards", 40), ("prisoners", 12)):
        env = war_env.env(preset, render_mode="rgb_array", stream="evaluation")
        counter = agents.load("counter")
        env.reset(seed=1)
        while env.game.battles < battles or len(env.game.pot) < 6:
            env.step(counter.decide(env.game))
        Image.fromarray(env.render()).save(DOCS / "images" / f"{preset}_env.png", optimize=True)
    env = gymnasium.make("war/Casino-v0", render_mode="rgb_array", stream="evaluation")
    (observation, info), reward = env.reset(seed=1), 0
    while info["hands"] < 40 or reward != -2:
        observation, reward, _, _, info = env.step(casino.AlwaysWar().act(observation))
    Image.fromarray(env.render()).save(DOCS / "images" / "casino_env.png", optimize=True)


def animation_moments(first):
    """Three battles of a tiny deal, in which seat 0 puts the rank `first` under first.

    Each moment is a caption, and the row and column of each rank. The pot lies left of the piles.
    """
    piles, pot = [[12], [4, 11, 3]], {}
    game = war_env.Game("classic", deal=piles)
    game.apply(first)
    while not game.over and game.battles <= 3:
        game.apply(max(game.legal_actions()))

    def moment(caption):
        places = {rank: (seat, i) for seat in (0, 1) for i, rank in enumerate(piles[seat])}
        return caption, places | {rank: (seat, -1.5) for rank, seat in pot.items()}

    yield moment("")
    for event in itertools.takewhile(lambda event: event.battle <= 3, game.story()):
        if event.kind == "face_up":
            pot[piles[event.seat].pop(0)] = event.seat
        elif event.kind == "won":
            own, rival = (face(game.rules, rank) for rank in pot)
            caption = f"Your {own} {'loses to' if event.seat else 'beats'} the {rival}."
            yield moment(caption)
        elif event.kind == "put":
            del pot[event.ranks[0]]
            piles[event.seat].append(event.ranks[0])
            if event.battle == 1:  # the choice that this is about, card by card
                yield moment("You choose the order.")
            elif not pot:
                yield moment(caption)
    yield moment("You have won the game." if game.over else "Your rival is still in the game.")


def animation_frame(sides, share):
    """Both games, each that `share` of the way from one moment to the next."""
    picture, rules = canvas.Canvas(720, 272), war_env.rules()
    for left, (first, ((_, before), (caption, after))) in zip((8, 364), sides, strict=True):
        picture.box(left, 8, 348, 256, canvas.PANEL)
        title = f"If you put the {face(rules, first)} under first"
        picture.text(title, left + 174, 32, 30, canvas.INK, "center")
        picture.text("Pot", left + 91, 64, 20, canvas.MUTED, "center")
        picture.text("Pile, from the top", left + 142, 64, 20, canvas.MUTED)
        for seat, name in enumerate(("You", "Rival")):
            picture.text(name, left + 12, 110 + 74 * seat, 24, canvas.SEAT_COLOURS[seat])
            picture.box(left + 67, 77 + 74 * seat, 49, 67, canvas.GRID, line=1)
        for rank in sorted(after, key=lambda rank: before[rank] != after[rank]):  # moving on top
            row, column = (1 - share) * np.array(before[rank]) + share * np.array(after[rank])
            picture.card(face(rules, rank), left + 142 + 48 * column, 80 + 74 * row, 43, 61)
        picture.text(caption, left + 174, 242, 27, canvas.GOLD, "center")
    return Image.fromarray(picture.frame())


def animation():
    """One deal played twice, side by side: with the king under first, and with the five."""
    firsts, shares = (12, 4), (0.1, 0.3, 0.5, 0.7, 0.9, 1)
    moves = zip(*(itertools.pairwise(animation_moments(first)) for first in firsts), strict=True)
    frames = [
        animation_frame(zip(firsts, move, strict=True), share) for move in moves for share in shares
    ]
    pauses = [1100 if share == 1 else 60 for share in shares] * (len(frames) // len(shares))
    pauses[-1] = 3000
    del frames[:5], pauses[:5]  # so that it opens on the first pot
    palette = frames[0].quantize(64, Image.Quantize.MAXCOVERAGE)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    options = {"append_images": rest, "duration": pauses, "loop": 0, "optimize": True}
    first.save(DOCS / "images" / "order.gif", save_all=True, **options)
