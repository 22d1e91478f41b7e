"""A picture of a game of War: a row for each seat, then the pot and the card counts."""

from collections.abc import Sequence

import numpy as np

from war_env import ruleset
from war_env.engine.state import SEES_ALL, Array
from war_env.game.cards import face
from war_env.render.canvas import GOLD, INK, MUTED, PANEL, SEAT_COLOURS, Canvas
from war_env.render.scene import Scene
from war_env.render.telling import short_name

_WIDTH, _MARGIN, _HEADER, _GAP = 960, 16, 52, 8
_PILE_LEFT, _PILE_WIDTH = 112, 820
_POT_WIDTH, _MOST_LAYERS = 520, 11
_NAME_HEIGHT = 18
_LAYER_NAMES = {"face_down": "down", "forfeit": "forfeit"}  # neither was turned up in the battle


def paint(scene: Scene) -> Array:
    rules = scene.rules
    has_second_row = rules.prisoners or rules.winnings != "bottom"
    seat_height = (64 if rules.players <= 4 else 48) + 32 * has_second_row
    names = scene.state.names if scene.state else []
    seat_height += _NAME_HEIGHT * bool(names)
    card_height = 64 if rules.players == 2 else 48 if rules.players <= 4 else 28
    lower_top = _HEADER + rules.players * (seat_height + _GAP)
    lower_height = 64 + rules.players * (card_height + 6)
    # Video encoders want sides that divide by 16.
    height = -(-(lower_top + lower_height + _MARGIN) // 16) * 16
    lower_height = height - _MARGIN - lower_top

    canvas = Canvas(_WIDTH, height)
    canvas.text("WAR", _MARGIN + 2, 29, 34, GOLD)
    name = ruleset.describe(rules)
    name = name if len(name) < 44 else name[:41] + "..."
    summary = f"{name}   battle {scene.battles:,}   wars {scene.wars:,}"
    if rules.secret_order and scene.side != SEES_ALL:
        summary += "   as all know it" if scene.side < 0 else f"   as seat {scene.side} knows it"
    canvas.text(summary, 92, 30, 20, MUTED, room=620)
    colour = INK if scene.player is None else SEAT_COLOURS[scene.player]
    canvas.text(scene.status, _WIDTH - _MARGIN - 2, 29, 26, colour, "midright")
    for seat in range(rules.players):
        top, tag = _HEADER + seat * (seat_height + _GAP), _NAME_HEIGHT * bool(names)
        panel = (_MARGIN, top, _WIDTH - 2 * _MARGIN, seat_height)
        canvas.box(*panel, PANEL)
        if seat == scene.player:
            canvas.box(*panel, SEAT_COLOURS[seat], line=2)
        if names:
            canvas.text(short_name(names[seat]), _MARGIN + 14, top + 15, 20, INK, room=_PILE_WIDTH)
        _seat(canvas, scene, seat, top + tag, seat_height - tag, has_second_row)
    _pot(canvas, scene, lower_top, lower_height, card_height)
    left = _MARGIN + _POT_WIDTH + _GAP
    area = (left, lower_top, _WIDTH - _MARGIN - left, lower_height)
    counts, every = scene.counts()
    canvas.chart("Cards held", np.array(counts).T, "battles", area, (0, rules.deck_size), every)
    return canvas.frame()


def _row(
    canvas: Canvas,
    scene: Scene,
    ranks: list[int],
    area: tuple[float, float, float, float],
    packets: Sequence[tuple[int, int]] = (),
    in_order: bool = True,
) -> None:
    """Cards side by side. Equal places of all rows line up, since those cards will meet."""
    x, y, w, h = area
    longest = max(len(ranks), *map(len, scene.piles), 26)
    step = max(w / longest, 13 if scene.rules.ranks <= 13 else 19)  # numbers need a gap between
    room = int(w / step + 1e-6)
    shown = ranks if len(ranks) <= room else ranks[: room - 3]
    names = [face(scene.rules, rank) if rank else "" for rank in shown]
    wrapped = set() if in_order else {place for span in packets for place in range(*span)}
    for place, name in enumerate(names):
        if place not in wrapped:
            canvas.card(name, x + place * step, y, step - 2, h)
    for start, stop in packets:
        if (own := names[start:stop]) and in_order:
            canvas.bracket(x + start * step + 3, y + h + 1, len(own) * step - 8)
        elif own:
            canvas.packet(own, x + start * step, y, step, h)
    if len(shown) < len(ranks):
        canvas.text(f"+{len(ranks) - len(shown)}", x + w, y + h / 2, 18, MUTED, "midright")


def _seat(canvas: Canvas, scene: Scene, seat: int, top: int, height: int, second_row: bool) -> None:
    colour = SEAT_COLOURS[seat]
    pile_height = height - 32 * second_row
    count = scene.held[seat]
    held = f"{count} card{'' if count == 1 else 's'}" if count else "no cards"
    canvas.text(f"Seat {seat}", _MARGIN + 14, top + pile_height / 2 - 8, 24, colour)
    canvas.text(held, _MARGIN + 14, top + pile_height / 2 + 11, 18, MUTED)
    area = (_PILE_LEFT, top + 10, _PILE_WIDTH, pile_height - 20)
    _row(canvas, scene, scene.piles[seat], area, scene.packets[seat], scene.knows_order_of(seat))
    if second_row:
        kinds = [("prisoners", scene.prisoners[seat])] if scene.rules.prisoners else []
        kinds += [("won", scene.won[seat])] if scene.rules.winnings != "bottom" else []
        share = (_PILE_WIDTH + 96) / len(kinds)
        for index, (label, ranks) in enumerate(kinds):
            x, y = _PILE_LEFT + index * share, top + pile_height - 2
            canvas.text(label, x - 82, y + 14, 18, MUTED)
            _row(canvas, scene, ranks, (x, y, share - 96, 27))


def _pot(canvas: Canvas, scene: Scene, top: int, height: int, card_height: int) -> None:
    """A column for each layer and a row for each seat."""
    canvas.box(_MARGIN, top, _POT_WIDTH, height, PANEL)
    layers = max((card.layer for card in scene.pot), default=-1) + 1
    hidden = max(layers - _MOST_LAYERS, 0)
    title = f"Pot, after {hidden} earlier layers" if hidden else "Pot" if layers else "Pot: empty"
    canvas.text(title, _MARGIN + 12, top + 16, 18, MUTED)
    step = min(card_height * 0.75 + 16, (_POT_WIDTH - 76) / max(layers - hidden, 1))
    step = max(step, 40)
    for seat in range(scene.rules.players if layers else 0):
        y = top + 34 + seat * (card_height + 6) + card_height / 2
        canvas.text(f"Seat {seat}", _MARGIN + 12, y, 17, SEAT_COLOURS[seat])
    labels = {}
    for card in (card for card in scene.pot if card.layer >= hidden):
        x, y = _MARGIN + 66 + (card.layer - hidden) * step, top + 34 + card.seat * (card_height + 6)
        name = face(scene.rules, card.rank)
        if card.taken:
            canvas.gap(name, x, y, step - 8, card_height)
        else:
            canvas.card(name, x, y, step - 8, card_height, card.kind in _LAYER_NAMES)
            if card.kind == "prisoner":
                canvas.box(x - 1, y - 1, step - 6, card_height + 2, GOLD, 5, line=3)
        labels[x] = _LAYER_NAMES.get(card.kind, "war" if card.layer else "open")
    for x, label in labels.items():
        y = top + 42 + scene.rules.players * (card_height + 6)
        canvas.text(label, x + step / 2 - 4, y, 16, MUTED, "center")
