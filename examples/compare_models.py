"""Compare four link models on the same splits, and write the table for a paper.

Usage: python compare_models.py [DATA_SET]     By default Cora, which is downloaded once.
"""

import sys

import graphae as ga

graph = ga.load_dataset(sys.argv[1] if len(sys.argv) > 1 else "cora")
results = ga.evaluate(graph, "links", models=["default", "gae", "vgae", "maskgae"], seeds=3)
print(results.render())
results.save("links.tex")
