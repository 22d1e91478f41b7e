#!/usr/bin/env bash
# Runs the named examples, or all, each in a new venv, because the libraries' pins clash.
#   PYTHON=...   use this Python as it is, and install nothing
#   TORCH=...    install this requirement first, such as a CPU build of torch
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export MINARI_DATASETS_PATH=$scratch/minari

needs() {
    case $1 in
        sb3_ppo) echo sb3-contrib ;;
        tree_search) ;;
        maskable_ppo | curriculum) echo sb3-contrib onnxruntime onnxscript ;;
        behaviour_cloning) echo torch onnxruntime onnxscript "minari[hdf5]" pillow ;;
        tianshou_dqn) echo tianshou ;;
        torchrl_ppo) echo torchrl ;;
        rllib_multi_agent) echo torch "ray[rllib]" ;;
        supersuit_self_play) echo supersuit stable-baselines3 ;;
        rl_zoo) echo rl_zoo3 ;;
        recurrent_self_play) echo torch ;;
        cleanrl_trainer) echo torch onnx onnxruntime onnxscript ;;
        openspiel_cfr | openspiel_ismcts | openspiel_mccfr) echo open-spiel ;;
        openspiel_deep_cfr) echo open-spiel torch dm-tree ;;
        jax_ppo) echo jax optax ;;
        jax_mctx) echo jax mctx ;;
        *) echo "there is no example $1" >&2 && exit 2 ;;
    esac
}

all="sb3_ppo maskable_ppo tianshou_dqn torchrl_ppo rllib_multi_agent supersuit_self_play rl_zoo
     recurrent_self_play behaviour_cloning cleanrl_trainer openspiel_cfr tree_search curriculum
     openspiel_ismcts openspiel_mccfr openspiel_deep_cfr jax_ppo jax_mctx"
set -f
for name in ${*:-$all}; do
    echo "== $name"
    packages=$(needs "$name")
    python=${PYTHON:-$scratch/venv/bin/python}
    if [ -z "${PYTHON:-}" ]; then
        python3 -m venv --clear venv
        [ -z "${TORCH:-}" ] || "$python" -m pip install -q "$TORCH"
        "$python" -m pip install -q "$here/../.." $packages
        "$python" -m pip freeze | grep -iE '^(gymn|petting|torch|stable|sb3|tian|ray|supers|rl_zoo|open.sp)'
    fi
    if [ "$name" = rl_zoo ]; then
        "$python" -m rl_zoo3.train --algo ppo --env war/Classic-v0 --gym-packages war_env \
            --conf-file "$here/rl_zoo.yml" \
            --eval-env-kwargs "stream:'validation'" --verbose 0 --seed 0
    elif [ "$name" = cleanrl_trainer ]; then
        "$python" -m war_env run "$here/$name.toml"
    elif [ "$name" = openspiel_ismcts ]; then
        PYTHONPATH=$here "$python" -m war_env compare "$name:player" random \
            --preset mini --secret-order --max-battles 12 --games 200
    elif [ "$name" = openspiel_mccfr ] || [ "$name" = openspiel_deep_cfr ]; then
        PYTHONPATH=$here "$python" -m war_env compare "$name:player" counter random \
            --preset secret --ranks 3 --suits 2 --max-battles 6 --games 1000
    else
        "$python" "$here/$name.py"
    fi
    if [ "$name" = recurrent_self_play ]; then
        PYTHONPATH=$here "$python" -m war_env compare recurrent_self_play:Player random
    fi
done
