"""Every model and task on a GPU, against the same model on the CPU."""

import numpy as np
import pytest
import torch
from toy_graphs import brief, communities

import graphae as ga

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
NAMES = [entry["name"] for entry in ga.list_models()]


@pytest.mark.parametrize("features", [True, False])
@pytest.mark.parametrize("name", NAMES)
def test_a_model_fitted_on_the_gpu_answers_alike_on_the_cpu(name, features, tmp_path):
    graph = communities(features=features)
    model = brief(name).fit(graph)
    assert all(tensor.is_cuda for tensor in model.network_.state_dict().values())
    model.save(tmp_path / "model.graphae")
    moved = ga.load_model(tmp_path / "model.graphae", device="cpu")
    np.testing.assert_allclose(moved.transform(graph), model.transform(graph), atol=2e-3)
    on_gpu, on_cpu = (ga.score_links(graph, graph.edges, model=each)["score"] for each in (model, moved))
    assert np.corrcoef(on_gpu, on_cpu)[0, 1] > 0.99
    assert len(ga.predict_links(graph, top=3, model=model)) == 3 * graph.num_nodes


@pytest.mark.parametrize(("task", "metric"), [("links", "auc"), ("clusters", "nmi"), ("probe", "accuracy")])
def test_each_task_is_as_good_as_on_the_cpu(task, metric):
    def figures(device):
        models = ["default", brief("vgae", 100)]
        measured = ga.evaluate(communities(), task, models, settings={"device": device}, baselines=False)
        return measured[measured["metric"] == metric]["mean"].to_numpy()

    np.testing.assert_allclose(figures("cuda"), figures("cpu"), atol=0.05)
