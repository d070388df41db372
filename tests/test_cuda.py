"""Every model and task on a GPU, against the same model on the CPU."""

import numpy as np
import pytest
import torch
from scipy import sparse
from toy_graphs import brief, communities
from toy_rows import NAMES as ROW_NAMES
from toy_rows import blobs, relative_error, rows_for, small

import graphae as ga

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
NAMES = [entry["name"] for entry in ga.list_models() if entry["kind"] == "graph"]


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


@pytest.mark.parametrize("name", ROW_NAMES)
def test_a_model_of_rows_fitted_on_the_gpu_answers_alike_on_the_cpu(name, tmp_path):
    x, y = rows_for(name)
    gappy = x.copy()
    gappy[0, -1] = np.nan
    model = small(name).fit(gappy, y)
    assert all(tensor.is_cuda for tensor in model.network_.state_dict().values())
    model.save(tmp_path / "model.graphae")
    moved = ga.load_model(tmp_path / "model.graphae", device="cpu")
    on_gpu, on_cpu = model.transform(gappy), moved.transform(gappy)
    # cuDNN rounds to TF32, which can change a winner among near ties.
    assert np.isclose(on_gpu, on_cpu, rtol=0.02, atol=0.02).mean() > 0.99
    if model.can("reconstructs"):
        assert relative_error(model, x) < 0.6
    if model.can("samples"):
        assert np.isfinite(model.sample(3)).all()


def test_sparse_rows_long_series_and_the_tasks_run_on_the_gpu():
    x, _ = blobs()
    assert relative_error(small("ae", patience=5).fit(sparse.csr_array(x)), x) < 0.6
    wave = np.sin(np.arange(600) / 4) + 5 * (np.arange(600) == 300)
    assert ga.find_anomalies(wave, "series", model=small("lstm", 5))["score"].argmax() == 300
    assert ga.cluster(x, 3, model=small("stacked"), head="dec")["cluster"].value_counts().tolist() == [40] * 3


@pytest.mark.parametrize("name", ["vgae", "gaae", "maskgae", "gate", "graphmae"])
def test_sampled_training_and_inference_in_blocks(name):
    graph = communities()
    model = brief(name, 3, batch_size=32).fit(graph)
    whole = model.clone(batch_size="full")
    vars(whole).update(inputs_=model.inputs_, network_=model.network_, history_=model.history_)
    np.testing.assert_allclose(model.transform(graph), whole.transform(graph), atol=2e-3)
