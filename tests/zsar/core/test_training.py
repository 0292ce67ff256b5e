import pytest
import torch

from zsar.core import checkpoint, training
from zsar.core.schedule import Schedule
from zsar.core.training import fit, seeded
from zsar_base.errors import ZsarError


def train(schedule, seed=0, state_file=None, stop_after=None):
    with seeded(1):
        model = torch.nn.Sequential(
            torch.nn.Linear(3, 8), torch.nn.BatchNorm1d(8), torch.nn.Dropout(0.2), torch.nn.Linear(8, 1)
        )
        inputs = torch.randn(21, 3)
    batches = []

    def loss(indices):
        if len(batches) == stop_after:
            raise KeyboardInterrupt
        batches.append(indices)
        return (model(inputs[indices])[:, 0] - inputs[indices, 0]).square().mean()

    losses = fit(model, loss, 21, schedule, seed=seed, state_file=state_file)
    assert not model.training
    return losses, torch.cat([value.flatten() for value in model.state_dict().values()]), batches


@pytest.mark.parametrize("optimiser", ["adam", "adamw", "nesterov"])
def test_a_resumed_run_equals_an_unbroken_one(tmp_path, monkeypatch, optimiser):
    monkeypatch.setattr(training, "_SAVE_EVERY_SECONDS", 0)
    schedule = Schedule(optimiser, 0.03, 0.01, 10, 8, cosine=True)
    losses, weights, batches = train(schedule)
    assert losses[-1] < losses[0] / 2
    assert sorted(torch.cat(batches[:3]).tolist()) == list(range(21))
    assert not torch.equal(batches[0], batches[3])
    with pytest.raises(KeyboardInterrupt):
        train(schedule, state_file=tmp_path / "state", stop_after=10)
    resumed = train(schedule, state_file=tmp_path / "state")
    assert resumed[0] == losses and torch.equal(resumed[1], weights) and len(resumed[2]) == 15
    assert not torch.equal(train(schedule, seed=1)[1], weights)


def test_training_leaves_the_callers_random_state_alone():
    state = torch.get_rng_state()
    train(Schedule("adam", 0.1, 0, 10, 1))
    assert torch.equal(torch.get_rng_state(), state)


def test_rates_follow_their_schedules():
    steps, cosine = Schedule("nesterov", 0.1, 0, 1, 50, steps=(30, 40)), Schedule("adamw", 1, 0, 1, 100, cosine=True)
    assert [steps.rate_at(epoch) for epoch in (29.9, 30, 40)] == pytest.approx([0.1, 0.01, 0.001])
    assert [cosine.rate_at(epoch) for epoch in (0, 10, 55, 100)] == pytest.approx([0.04, 1, 0.5, 0])


def test_a_checkpoint_is_refused_by_another_family_and_spares_other_folders(tmp_path):
    checkpoint.save(tmp_path / "model", "skeleton", {}, {})
    with (
        pytest.raises(ZsarError, match="holds a skeleton model, not a gpnn"),
        checkpoint.opened(tmp_path / "model", "gpnn"),
    ):
        pass
    with pytest.raises(ZsarError, match="not empty"):
        checkpoint.save(tmp_path, "skeleton", {}, {})


def test_a_batch_in_pieces_takes_the_step_of_the_whole():
    def weights(piece_size):
        with seeded(0):
            model, inputs = torch.nn.Linear(3, 1), torch.randn(22, 3)
        schedule = Schedule("nesterov", 0.1, 0, 11, 3, piece_size=piece_size)
        losses = fit(model, lambda indices: model(inputs[indices]).square().mean(), 22, schedule, seed=0)
        return model.weight, torch.tensor(losses)

    torch.testing.assert_close(weights(4), weights(None))
