from pathlib import Path


def train(rules, seed, folder, settings):
    print(f"training {folder.name}")
    names = Path(settings["table"]).read_text().split()
    (folder / "notes.txt").write_text(f"seed {seed}")
    return names[seed % len(names)], [(0, 0.0), (10, seed / 10)]


def tune(rules, seed, folder, settings, report):
    print(f"training {folder.name}")
    for step in range(1, 4):
        report(step, step * (1 - settings["noise"]))
    return f"counter:memory={settings['memory']},epsilon={settings['noise']}"
