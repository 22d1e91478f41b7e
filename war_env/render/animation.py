"""A game as a GIF."""

from war_env.game.game import Game
from war_env.render.display import draw
from war_env.render.scene import battle_scenes
from war_env.support import checks, files

MAX_FRAMES = 400
_LAST_FRAME_MS = 3000


def write_gif(game: Game, path: files.PathLike, view: str, fps: int) -> None:
    """A frame for each battle; for every second, third, ... if there are more than MAX_FRAMES."""
    checks.require_extra("PIL", "render")
    from PIL import Image

    frame_ms = 1000 // checks.whole_number("fps", fps, 1, 50)
    scenes = battle_scenes(game, view, every=max(-(-game.battles // MAX_FRAMES), 1))
    octree = Image.Quantize.FASTOCTREE
    first, *rest = (Image.fromarray(draw(scene)).quantize(128, octree) for scene in scenes)
    durations = [frame_ms] * len(rest) + [_LAST_FRAME_MS]
    with files.atomic(path) as file:
        timing = durations if rest else _LAST_FRAME_MS
        first.save(file, "GIF", save_all=True, append_images=rest, duration=timing, loop=0)
