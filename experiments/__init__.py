"""One script for each experiment. Installed, this folder is `jaxseq.experiments`."""

# The command line reads this before it imports JAX.
EXPERIMENTS = {
    "tsp": "a pointer network learns tours by actor-critic",
    "tsp_attention": "the Attention Model learns tours by POMO, or by another algorithm",
    "knapsack": "a pointer network learns packings by actor-critic",
    "convex_hull": "a pointer network learns hulls from examples",
    "delaunay": "a pointer network learns triangulations from examples",
    "open_edge": "a small network learns hulls or triangulations of any size",
    "tsp_supervised": "a pointer network learns tours from examples",
    "tsp_windowed": "a Transformer over the nearest cities learns tours of any size",
    "cvrp": "the same network learns vehicle routes by REINFORCE",
    "routing": "a small network learns what to ruin in improvement search",
    "jobshop": "a small network learns to dispatch job shops, plain and flexible",
    "spelling": "a GRU learns to correct text, with a Q critic",
    "translation": "a GRU learns to translate, with a Q critic",
    "finetune": "a pretrained Transformer learns your pairs, and then a reward of your own",
    "typos": "a pointer over the known words near an unknown one learns to correct English",
}
