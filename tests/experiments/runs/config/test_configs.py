import tracemalloc

import pytest

from war_env.experiments.runs.plan import make_plan

CLEAN = """preset = "three_cards"
games = 100000
agents = ["counter", "high_first"]

[sweep]
face_down = [1, 2]
"""


def write(tmp_path, content):
    path = tmp_path / "mine.toml"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def work(path, overrides=()):
    plan = make_plan(path, overrides)
    return [
        (point.labels, point.rules, job.describe(), [agent.name for agent in job.matches.agents])
        for point, job in zip(plan.points, plan.jobs, strict=True)
    ]


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("utf-16-le"),
        ("# café\n" + CLEAN).encode("cp1252"),
        CLEAN.replace("three_cards", "Three-Cards").replace("high_first", "High First"),
        CLEAN.replace("face_down", "face-down").replace("games", "Games"),
        CLEAN.replace("100000", "1e5"),
        CLEAN.replace("100000", '"100_000"').replace("[1, 2]", '[1.0, "2"]'),
    ],
)
def test_a_config_as_people_save_it_means_the_same(saved, tmp_path):
    expected = work(write(tmp_path, CLEAN))
    assert work(write(tmp_path, saved)) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gmaes = 5", "unknown key 'gmaes'. Did you mean 'games'"),
        ("games = 2.5", "games: must be a whole number"),
        ("games = 0", "games: Input should be greater"),
        ("games = 1e12", "past the limit of 100,000"),
        ('preset = "clasic"', "preset: unknown preset 'clasic'. Did you mean 'classic'"),
        ("preset = classic", "needs straight quotes"),
        ('agents = ["countr"]', "agents: unknown agent 'countr'. Did you mean 'counter'"),
        ("players = 3", r"players belongs under \[rules\]"),
        ("[rules]\nplayer = 3", "rules: unknown rule field 'player'. Did you mean 'players'"),
        ("[sweep]\nrank = [3]", "Did you mean 'ranks'"),
        ("[sweep]\nranks = []", "sweep.ranks: it needs at least one value"),
        ("[sweep]\nplayers = [2, 9]", "players must be"),
        (f"[sweep]\nranks = {[*range(1, 41)]}\nmax_battles = {[*range(1, 41)]}", "1,600 points"),
        ("[sweep]\nsearch.rollouts = [1]", "search is not among the agents"),
        ("[training]\nsteps = 5", 'need kind = "training"'),
        ('kind = "training"\n[training]\nstep = 5', "training: unknown key 'step'"),
        ("[sweep]\ntraining.steps = [5]", 'training.steps would need kind = "training"'),
        ('kind = "training"\n[sweep]\ntraining.steps = [-1]', "training.steps: Input should"),
        ('kind = "training"\nagents = ["random"]', "agents: .*opponents in `against`"),
        ('kind = "statistics"\nagainst = ["random"]', "against: .*has no use for it"),
        ('kind = "statistic"', "Did you mean 'statistics'"),
        ('kind = "solve"', "would need"),
        ("format = 2", "from a later war-env"),
        ("", "is empty"),
        ("a." * 30_000 + "a = 1", "limit of 16 dotted parts"),
        ("[" + "'a' . \"b\"." * 10_000 + "a]", "limit of 16 dotted parts"),
        ("rules = {" + "a." * 30_000 + "a = 1}", "limit of 16 dotted parts"),
        ("games = " + "[" * 30_000, "nested too deeply"),
        (f"[rules.{'a' * 100_000}]\nb = 1", "limit of 200 characters"),
        ("[rules]\nface_down = 1\nface-down = 2", "face_down is given twice"),
        ("#" * 300_000, "larger than the limit"),
        (b"PK\x03\x04\0\0", "not a text file"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_an_error_names_the_file_and_the_cause(text, message, tmp_path):
    with pytest.raises(ValueError, match=f"mine.toml.*{message}"):
        make_plan(write(tmp_path, text))


def test_overrides_reach_every_table_and_replace_a_sweep(tmp_path):
    settings = ["games=3e2", "agents=hoarder,random", "face_down=5", "rules.low_wins=True"]
    ((labels, rules, described, names),) = work(write(tmp_path, CLEAN), settings)
    assert (labels, rules.face_down, rules.low_wins) == ({}, 5, True)
    assert (described, names) == ("1 x 300 games", ["hoarder", "random"])


def test_a_sweep_reaches_an_agents_setting():
    found = work({"agents": ["counter", "random"], "sweep": {"counter": {"memory": [2, 4]}}})
    assert [names[0] for *_, names in found] == ["counter:memory=2", "counter:memory=4"]


def test_an_unknown_study_gets_the_nearest_name():
    with pytest.raises(ValueError, match="Did you mean 'deck_size'"):
        make_plan("decksize")


@pytest.mark.parametrize("setting", ["rules.KEY=1", "sweep={KEY=1}", "games=1\nKEY=1"])
def test_a_key_of_many_parts_is_refused_from_the_command_line_too(setting):
    tracemalloc.start()
    with pytest.raises(ValueError, match=r"^.{,300}$"):
        make_plan({}, [setting.replace("KEY", "a." * 30_000 + "a")])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6


@pytest.mark.parametrize("quotes", ['"', "'", '"""', "'''"])
def test_dots_in_text_and_comments_are_no_key(quotes, tmp_path):
    dotted = "a." * 50
    path = write(tmp_path, f"title = {quotes}{dotted}{quotes} # it's {dotted}")
    assert make_plan(path).config.title == dotted


def test_a_mixture_is_a_table_or_text():
    text = work({"agents": ["3*counter + random", "hoarder"]})
    assert work({"agents": [{"counter": 3, "random": "1"}, "hoarder"]}) == text
    with pytest.raises(ValueError, match="agents: the weight of counter"):
        make_plan({"agents": [{"counter": -1}]})


def test_a_mixture_costs_what_its_members_do():
    def deals_a_shard(agent):
        return make_plan({"agents": [agent], "games": 10**6}).jobs[0].shards().step

    assert deals_a_shard("high_first + low_first") == deals_a_shard("high_first")
    assert deals_a_shard("search") < deals_a_shard("search + 9*random") < deals_a_shard("random")
