"""A trainer that takes no time, as a user would write it."""

from pathlib import Path

TRAINER = '''
import pathlib
import numpy as np

class Sometimes:
    """Puts its highest card first with the chance `skill`, going by what it sees."""

    def __init__(self, skill=1.0, seed=0):
        self.skill, self.seed = skill, seed

    def act(self, observations, masks):
        luck = (observations.astype(float) * np.arange(observations.shape[1])).sum(1) * 997
        highest = masks.shape[1] - 1 - masks[:, ::-1].argmax(1)
        return np.where((luck + self.seed / 7) % 1 < self.skill, highest, masks.argmax(1))

def train(rules, seed, folder, settings, report):
    skill = settings.get("skill", 1)
    with open(folder / "calls", "a") as calls:
        calls.write("called\\n")
    if pathlib.Path(f"fail{seed}").exists() or skill > settings.get("most", 1):
        raise RuntimeError("out of\\nluck")
    for step in range(1, 5):
        report(step * 100, skill * step)
    return Sometimes(skill, seed), [(100, 0.0), (400, skill)]
'''
CONFIG = {"preset": "mini", "games": 40, "trainer": "mine:train"}


def write_trainer(more=""):
    Path("mine.py").write_text(TRAINER + more)


def calls_in(folder):
    found = Path(folder).glob("agents/**/calls")
    return {path.relative_to(folder).parts[1]: path.read_text().count("\n") for path in found}
