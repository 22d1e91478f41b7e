"""A scene in words."""

from war_env.game.cards import face, faces, spell
from war_env.render.scene import CasinoScene, Scene
from war_env.render.telling import LAID, Teller

PACKET_LEGEND = "{K 5} lie in an order that you do not know; <5 K> is such a packet to the others"


def pile_words(scene: Scene, seat: int, most: int | None = None) -> str:
    """A pile from the top: {K 5} is a packet, and <5 K> one whose order the scene's side knows."""
    words = spell(scene.rules, scene.piles[seat]).split()
    opening, closing = "<>" if scene.knows_order_of(seat) else "{}"
    for start, stop in scene.packets[seat]:
        words[start] = opening + words[start]
        words[stop - 1] += closing
        most = stop if most and start < most < stop else most
    return " ".join(words[:most]) + (" ..." if len(words[:most]) < len(words) else "")


def pot_words(scene: Scene, names: list[str]) -> str:
    """What is left of the pot, and who laid it."""
    by_seat: dict[int, list[str]] = {}
    for card in scene.pot:
        if not card.taken:
            word = LAID[card.kind].format(face(scene.rules, card.rank))
            by_seat.setdefault(card.seat, []).append(word)
    return ", ".join(f"{' '.join(by_seat[seat])} from {names[seat]}" for seat in sorted(by_seat))


def describe(scene: Scene | CasinoScene) -> str:
    if isinstance(scene, CasinoScene):
        return _describe_casino(scene)
    rules = scene.rules
    lines: list[str] = []
    if scene.state:
        events = scene.state.story.recent_events(scene.side)
        lines += Teller(scene.state, scene.side).lines(events)
    names = [f"seat {seat}" for seat in range(rules.players)]
    for seat, name in enumerate(names):
        marker = ">" if seat == scene.player else " "
        parts = [f"{marker} {name} [{len(scene.piles[seat])}] {pile_words(scene, seat)}"]
        for label, cards in (("won", scene.won[seat]), ("prisoners", scene.prisoners[seat])):
            if cards:
                parts.append(f"{label}: {spell(rules, cards)}")
        lines.append(" | ".join(parts).rstrip())
    if pot := pot_words(scene, names):
        lines.append(f"  pot: {pot}")
    lines.append(f"{scene.status} (battles: {scene.battles}, wars: {scene.wars})")
    return "\n".join(lines)


def hand_words(own: list[int], dealer: list[int]) -> str:
    """A hand of Casino War."""
    names = faces(13)
    pairs = zip(own, dealer, strict=True)
    return ", war: (?) (?) (?) ".join(
        f"you {names[yours - 1]}, dealer {names[theirs - 1]}" for yours, theirs in pairs
    )


def unseen_words(unseen: list[int]) -> str:
    pairs = zip(faces(len(unseen)), unseen, strict=True)
    return "Unseen: " + " ".join(f"{name}:{count}" for name, count in pairs)


def _describe_casino(scene: CasinoScene) -> str:
    hand = f"Hand {len(scene.winnings) - 1}: {hand_words(scene.own, scene.dealer)}"
    winnings = f"Winnings {scene.winnings[-1]:+g}; {scene.status}"
    lines = [hand] if scene.own else []
    lines += [unseen_words(scene.unseen)] if scene.counting else []
    return "\n".join([*lines, winnings])
