"""Cluster a citation graph whose papers have titles and years, and open the report.

Usage: python cluster_citations.py EDGES.csv PAPERS.csv [LABEL_COLUMN]
"""

import sys
import webbrowser
from pathlib import Path

import graphae as ga

graph = ga.read_graph(*sys.argv[1:])
found = ga.run(graph, "citations")
print(found.cluster_summary)
webbrowser.open(Path("citations/report.html").resolve().as_uri())
