"""A game as a GIF."""

from war_env.choices import VIEWS
from war_env.game.game import Game
from war_env.render.display import draw
from war_env.render.scene import battle_scenes
from war_env.support import checks, files

MAX_FRAMES = 400
_KIND = "war-env GIF"
_LAST_FRAME_MS = 3000


def save_gif(game: Game, path: files.PathLike, view: str = "counting", fps: int = 4) -> None:
    """Draw a game, as far as it has come, with a frame for each battle. Needs the `render` extra.

    Of more than 400 battles it shows every second, or third, and so on.

    Args:
        game: A `Game`. An env's is `env.unwrapped.game`.
        path: The file, which is written whole or not at all. It may replace only a GIF of ours.
        view: Which cards show: "table", "counting" or "open". Only "open" shows secret orders.
        fps: Frames a second, from 1 to 50.

    Example:
        >>> war_env.save_gif(war_env.play_game("classic", deal="A K / 2 3"), "game.gif")
    """
    checks.instance_of("game", game, Game)
    view = checks.one_of("view", view, VIEWS)
    files.require_replaceable(path, _KIND)
    checks.require_extra("PIL", "render")
    from PIL import Image

    frame_ms = 1000 // checks.whole_number("fps", fps, 1, 50)
    game = game.copy()  # another thread may play on meanwhile
    scenes = battle_scenes(game, view, every=max(-(-game.battles // MAX_FRAMES), 1))
    octree = Image.Quantize.FASTOCTREE
    first, *rest = (Image.fromarray(draw(scene)).quantize(128, octree) for scene in scenes)
    durations = [frame_ms] * len(rest) + [_LAST_FRAME_MS]
    with files.atomic(path) as file:
        timing = durations if rest else _LAST_FRAME_MS
        options = {"duration": timing, "loop": 0, "comment": f'"{_KIND}"'}
        first.save(file, "GIF", save_all=True, append_images=rest, **options)
