"""Export embeddings, train a classifier on them, and classify later nodes with the saved model.

Usage: python classify_new_nodes.py EDGES.csv PAPERS.csv
The edges have the columns source and target; the papers have id, year and topic.
"""

import sys

import pandas as pd
from sklearn.linear_model import LogisticRegression

import graphae as ga

# So that there is a next week, today's files lack the latest fifth of the papers.
edges, papers = pd.read_csv(sys.argv[1]), pd.read_csv(sys.argv[2])
earlier = papers[papers["year"] <= papers["year"].quantile(0.8)]
earlier.to_csv("papers-today.csv", index=False)
edges[edges.isin(set(earlier["id"])).all(axis=1)].to_csv("edges-today.csv", index=False)

# Today
graph = ga.read_graph("edges-today.csv", nodes="papers-today.csv", label="topic")
model = ga.SmoothGAE().fit(graph)
model.save("embeddings.graphae")
embeddings = ga.embed(graph, model=model)
embeddings.save("embeddings.parquet")
classifier = LogisticRegression().fit(embeddings.vectors, graph.labels)

# Next week: the saved model puts the new papers in the same space, without training.
later = ga.read_graph(sys.argv[1], nodes=sys.argv[2], label="topic")
vectors = ga.embed(later, model="embeddings.graphae").vectors
is_new = ~pd.Index(later.ids).isin(graph.ids)
print(f"{is_new.sum()} new papers, accuracy {classifier.score(vectors[is_new], later.labels[is_new]):.2f}")
