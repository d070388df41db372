"""Write the synthetic citation graph in datasets/example. No paper in it exists."""

from pathlib import Path

import numpy as np
import pandas as pd

PAPERS = 240
WORDS = {
    "ecology": "forest species habitat pollinator wetland migration predator soil drought canopy",
    "robotics": "gripper locomotion actuator drone odometry swarm manipulation lidar gait teleoperation",
    "genetics": "genome mutation allele expression chromatin sequencing enhancer heritability exon methylation",
    "economics": "inflation wage auction tariff pension credit market taxation employment monopoly",
}
OPENINGS = ["A study of", "Measuring", "Models of", "Predicting", "Limits of", "Revisiting"]


def main() -> None:
    rng = np.random.default_rng(0)
    topics = rng.choice(list(WORDS), PAPERS)
    every_word = " ".join(WORDS.values()).split()
    ids = np.array([f"P{number:03}" for number in range(1, PAPERS + 1)])
    titles = [
        "{} {} and {} in {}".format(
            rng.choice(OPENINGS), *rng.choice(WORDS[topic].split(), 2, replace=False), rng.choice(every_word)
        )
        for topic in topics
    ]
    nodes = pd.DataFrame(
        {
            "id": ids,
            "title": titles,
            "year": np.sort(rng.integers(2005, 2025, PAPERS)),
            "category": rng.choice(["journal", "conference", "preprint"], PAPERS),
            "topic": topics,
        }
    )

    # A paper cites earlier ones: mostly on its topic, with its words, and those that its references cite.
    words = [set(title.split()) & set(every_word) for title in titles]
    cites = np.zeros((PAPERS, PAPERS), dtype=bool)
    for paper in range(4, PAPERS):
        shared_words = np.array([len(words[paper] & earlier) for earlier in words])
        appeal = np.where(topics == topics[paper], 20.0, 1.0) * 3.0**shared_words
        for _ in range(4):
            chance = (appeal * (1 + 10 * cites[cites[paper]].any(axis=0)) * ~cites[paper])[:paper]
            cites[paper, rng.choice(paper, p=chance / chance.sum())] = True

    folder = Path(__file__).parents[1] / "datasets" / "example"
    nodes.to_csv(folder / "nodes.csv", index=False)
    pd.DataFrame(ids[np.argwhere(cites)], columns=["source", "target"]).to_csv(folder / "edges.csv", index=False)


if __name__ == "__main__":
    main()
