"""A picture of Casino War: the hand, the unseen cards and the winnings."""

import math

from war_env.engine.state import Array
from war_env.game.cards import faces
from war_env.render.canvas import GOLD, GRID, INK, MUTED, PANEL, SEAT_COLOURS, Canvas
from war_env.render.scene import CasinoScene


def paint(scene: CasinoScene) -> Array:
    canvas = Canvas(960, 432)
    names = faces(len(scene.unseen))
    canvas.text("CASINO WAR", 18, 29, 34, GOLD)
    summary = f"hand {len(scene.winnings) - 1}   winnings {scene.winnings[-1]:+g}"
    canvas.text(summary, 196, 30, 20, MUTED)
    canvas.text(scene.status.capitalize(), 942, 29, 26, INK, "midright")

    canvas.box(16, 52, 400, 364, PANEL)
    for top, who, hand in ((84, "Dealer", scene.dealer), (250, "You", scene.own)):
        canvas.text(who, 32, top + 66, 26, SEAT_COLOURS[who == "Dealer"])
        for place, name in enumerate([names[rank - 1] for rank in hand] or [""]):
            canvas.card(name, 112 + 192 * place, top, 96, 134)
    if len(scene.own) > 1:
        for burnt in range(3):
            canvas.card("", 222 + 8 * burnt, 190 + 6 * burnt, 52, 74)
        canvas.text("burnt", 256, 290, 18, MUTED, "center")
        canvas.text("war", 352, 235, 20, MUTED, "center")

    counts = zip(names, scene.unseen, strict=True)
    canvas.box(424, 52, 520, 160, PANEL)
    canvas.text("Unseen cards" if scene.counting else "Unseen cards: not shown", 436, 68, 18, MUTED)
    for place, (name, count) in enumerate(counts if scene.counting else ()):
        x, height = 442 + 38 * place, 84 * count / scene.suits
        canvas.box(x, 102, 28, 84, GRID, 2)
        canvas.box(x, 186 - height, 28, height, GOLD, 2)
        canvas.text(str(count), x + 14, 93, 16, MUTED, "center")
        canvas.text(name, x + 14, 199, 18, INK, "center")

    reach = 10 * math.ceil(max(1, *map(abs, scene.winnings)) / 10)
    canvas.chart("Winnings", [scene.winnings], "hands", (424, 220, 520, 196), (-reach, reach))
    return canvas.frame()
