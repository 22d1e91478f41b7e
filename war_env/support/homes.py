"""Where the classes that pickles name are today. Add to these tables, and never drop a name."""

HOMES = {
    "agents.exact.expectation": ["Expectation"],
    "agents.exact.line": ["Line"],
    "agents.exact.nodes": ["Index"],
    "agents.exact.players": ["Exact", "SolvedExact"],
    "agents.exact.response": ["BestResponse"],
    "agents.exact.solution": ["Solution"],
    "agents.exact.space": ["Root", "Space"],
    "agents.exact.tables": ["Tables"],
    "agents.network.exported": ["Exported"],
    "agents.network.network": ["Network", "Trained"],
    "agents.search.lookahead": ["Lookahead"],
    "agents.search.search": ["Search"],
    "batch.batch": ["Batch", "Step"],
    "batch.running": ["RunningGames"],
    "casino.players": ["AlwaysSurrender", "AlwaysWar", "BestChoice"],
    "casino.table": ["Table"],
    "envs.many_games": ["ManyGames"],
    "envs.one_game": ["Episode", "OneGame"],
    "envs.openspiel.our_agents": ["AgentPolicy"],
    "envs.openspiel.their_policies": ["OpenSpielAgent"],
    "envs.parallel": ["_Turn", "WarParallelEnv"],
    "envs.sb3": ["WarVecEnv"],
    "experiments.benchmarks.against": ["Contest"],
    "experiments.benchmarks.timing": ["Figure"],
    "experiments.exploiting.result": ["Exploit"],
    "experiments.measures.census": ["Census"],
    "experiments.measures.comparison": ["Comparison"],
    "experiments.measures.game_statistics": ["GameStatistics"],
    "experiments.measures.match_up": ["MatchUp"],
    "experiments.stats.intervals": ["Estimate"],
    "experiments.tasks.result": ["Evaluation"],
    "experiments.tasks.task": ["Rung", "Task"],
    "game.course": ["Course"],
    "game.game": ["Game"],
    "game.positions": ["Positions"],
    "game.events": ["Event"],
    "game.story": ["Narrator"],
    "game.tree": ["Node"],
    "policy.baselines": ["Baseline", "Counter"],
    "policy.blends": ["ByPhase", "Mixture", "Slipping"],
    "policy.seating": ["Seating"],
    "policy.users": ["FunctionPolicy", "PolicyAgent"],
    "policy.searchers": ["SearcherAgent"],
    "render.display": ["Display"],
    "ruleset": ["Rules"],
    "simulation": ["Results"],
}
RENAMED = {"Learners": "ManyGames", "Session": "OneGame"}
# Modules of release 0.1.0 that are no more.
GONE = {
    f"war_env.{module}"
    for module in (
        *("envs.blind_game", "envs.learners", "envs.session", "positions", "protocol"),
        *("seating", "story", "experiments.comparison", "experiments.intervals"),
    )
}
