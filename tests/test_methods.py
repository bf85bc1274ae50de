"""What makes each adaptation method itself, on cases worked out on paper."""

from dataclasses import replace
from math import ceil, exp, log
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from torch import nn

from learning import begun, course_of
from segfuse.storage.outputs import Outputs
from segfuse.training.loop import make_objective
from segfuse.training.methods import adaptsegnet, cbst, dacs, mrnet
from segfuse.training.methods.settings import METHODS
from segfuse.training.team import Team

PLAIN = {"class_balance": 0, "zoom": (1, 1), "colour_jitter": 0, "flip": False, "weights": None}
SOURCE_GREY, TARGET_GREY = 40, 200
EVEN = [1 / 3] * 3


class Picture:
    """A frame of one grey, and its own source of labels."""

    path = "picture"

    def __init__(self, name, ids, grey=SOURCE_GREY):
        self.digest, self.ids, self.grey = name, np.array(ids, np.uint8), grey
        self.shape = self.ids.shape

    def read(self):
        return Image.new("RGB", self.shape[::-1], (self.grey,) * 3)


TRUTH = SimpleNamespace(labels=lambda frame: frame.ids, key=lambda frame: frame.digest)


def method(name, source=None, target=None, folder=None, **settings):
    source = source or [Picture("source", np.zeros((32, 32)))]
    target = target or [Picture("target", np.zeros((32, 32)), TARGET_GREY)]
    recipe = METHODS[name](train=name, **PLAIN | settings)
    course = course_of(recipe, source, TRUTH, target)
    return make_objective(replace(course, outputs=folder and Outputs(folder)))


def row(*pixels):
    """The logits of one image of one row, from each pixel's probabilities."""
    return torch.tensor(pixels).log().T[None, :, None].requires_grad_()


def ids(*values):
    return torch.tensor([[values]], dtype=torch.uint8)


# The tests pass each head's logits in place of images, through a network that does nothing.
NO_NETWORK = SimpleNamespace(heads=lambda logits: logits)


class FirstClass(nn.Module):
    """A discriminator that gives `slope` times the probability of the first class."""

    def __init__(self, slope, scales=0):
        super().__init__()
        self.slope, self.scales = nn.Parameter(torch.tensor(float(slope))), scales

    def forward(self, maps):
        verdict = self.slope * maps[:, :1]
        return [verdict] * self.scales if self.scales else verdict


def sigmoid(logit):
    return 1 / (1 + exp(-logit))


def adaptsegnet_game(**settings):
    game = method("adaptsegnet", **settings)
    game.discriminators = nn.ModuleList([FirstClass(2), FirstClass(4)][: len(game.discriminators)])
    source = [row([0.5, 0.25, 0.25]), row([0.25, 0.5, 0.25])]
    target = [row([0.75, 0.125, 0.125]), row([0.125, 0.75, 0.125])]
    loss = game.loss(NO_NETWORK, [source, ids(0), target]).mean
    loss.backward()
    return loss.item(), game.discriminators, source, target


def test_adaptsegnets_loss_on_paper():
    def level(slope, of_source, of_target, weight):
        """D⁰ is the certainty that a map is from the target, and D¹ = 1 - D⁰."""
        source_d0, target_d0 = sigmoid(slope * of_source), sigmoid(slope * of_target)
        return -weight * log(1 - target_d0) - (log(target_d0) + log(1 - source_d0)) / 2

    expected = log(2) + level(2, 0.5, 0.75, 0.001) + 0.1 * log(4) + level(4, 0.25, 0.125, 0.0002)
    assert adaptsegnet_game()[0] == pytest.approx(expected)


def test_each_player_learns_only_from_its_own_terms():
    _, (judge, _), source, target = adaptsegnet_game(adversarial=(0.5, 0))
    # The discriminator is pushed to 0 on the source and to 1 on the target.
    assert judge.slope.grad == pytest.approx((0.5 * sigmoid(1) + 0.75 * (sigmoid(1.5) - 1)) / 2)
    # The network is pushed to make the target score 0, and on the source only by its labels.
    assert target[0].grad[0, 0].item() == pytest.approx(0.5 * sigmoid(1.5) * 2 * 0.75 * 0.25)
    assert not target[1].grad.any()
    assert source[0].grad.flatten().tolist() == pytest.approx([-0.5, 0.25, 0.25])


def test_single_level_least_squares_on_paper():
    loss, judges, *_ = adaptsegnet_game(gan="least_squares", auxiliary=0, adversarial=(0.01, 0))
    assert len(judges) == 1
    assert loss == pytest.approx(log(2) + 0.01 * 1.5**2 + (1**2 + 0.5**2) / 2)


def test_the_discriminators_have_their_published_shapes():
    judge = adaptsegnet.discriminator(19, 64)
    assert sum(each.numel() for each in judge.parameters()) == 2_781_121
    assert judge(torch.zeros(1, 19, 64, 128)).shape == (1, 1, 2, 4)
    verdicts = mrnet.Discriminator(19, 32)(torch.zeros(1, 19, 64, 128))
    assert [each.shape[1:] for each in verdicts] == [(1, 8, 16), (1, 4, 8), (1, 2, 4)]


@pytest.mark.parametrize("name", ["adaptsegnet", "mrnet"])
def test_no_padding_gives_the_domain_away(name):
    target = [
        Picture("small", np.zeros((20, 50)), TARGET_GREY),
        Picture("", np.zeros((40, 40)), TARGET_GREY),
    ]
    it = begun(method(name, target=target, zoom=(0.5, 1.5)))
    for position in range(20):
        source, _, target = it.sample(it.crop(position))
        assert (set(source.flat), set(target.flat)) == ({SOURCE_GREY}, {TARGET_GREY})


def kl(p, q):
    return sum(a * log(a / b) for a, b in zip(p, q, strict=True))


@pytest.mark.parametrize(("step", "has_begun"), [(5, False), (6, True)])
def test_mrnets_loss_on_paper(step, has_begun):
    game = method("mrnet", steps=10)
    game.step, game.discriminators = step, nn.ModuleList([FirstClass(2, 3), FirstClass(1, 3)])
    main, auxiliary = [0.5, 0.25, 0.25], [1 / 9, 4 / 9, 4 / 9]  # which together are even
    source = [row([0.2, 0.4, 0.4]), row([1 / 9, 4 / 9, 4 / 9])]  # together 1 to 4 to 4
    loss = game.loss(NO_NETWORK, [source, ids(0), [row(main), row(auxiliary)]]).mean

    def level(slope, fake, weight):
        judged = (slope * fake) ** 2 + (slope / 9 - 1) ** 2 + 0.01 * slope**2
        return 3 * (weight * 2 * (slope * fake - 1) ** 2 + judged)

    expected = log(5) + 0.5 * log(9) + level(2, 0.5, 0.001) + level(1, 1 / 9, 0.0002)
    expected += has_begun * 0.1 * (kl(EVEN, main) + kl(EVEN, auxiliary))
    assert loss.item() == pytest.approx(expected)
    loss.backward()
    assert source[0].grad.flatten().tolist() == pytest.approx([-0.8, 0.4, 0.4])


def test_rmrnets_variance_weighting_on_paper():
    """The heads agree on the first pixel. The last has no label, and counts only by variance."""
    p, q = [0.5, 0.25, 0.25], [0.125, 0.75, 0.125]
    heads = [row(p, p, p), row(p, q, q)]
    loss = method("rmrnet").loss(NO_NETWORK, [heads, ids(0, 0, 255)]).mean
    main = log(2) + exp(-kl(q, p)) * log(2) + 2 * kl(q, p)
    auxiliary = log(2) + exp(-kl(p, q)) * log(8) + 2 * kl(p, q)
    assert loss.item() == pytest.approx((main + 0.5 * auxiliary) / 3)


def test_rmrnet_detaches_nothing():
    torch.manual_seed(0)
    objective, heads = method("rmrnet").double(), torch.randn(2, 1, 3, 1, 4, dtype=torch.float64)
    assert torch.autograd.gradcheck(
        lambda both: objective.loss(NO_NETWORK, [both, ids(0, 1, 2, 255)]).mean,
        heads.requires_grad_(),
    )


def self_taught(name, folder, maps, number=0, **settings):
    """Its network gives these maps for the target's images."""
    given = {f"target {n}": torch.as_tensor(each) for n, each in enumerate(maps)}
    target = [Picture(name, np.zeros(each.shape[1:]), TARGET_GREY) for name, each in given.items()]
    objective = method(name, target=target, folder=folder, **settings)
    objective.predict = lambda frames, _: (given[frame.digest] for frame in frames)
    objective.begin_round(number, nn.Identity(), Team())
    return objective, [objective.crops.census.labels.labels(frame).tolist() for frame in target]


def softmax_row(*pixels):
    return torch.tensor(pixels).T[:, None]


@pytest.mark.parametrize(("least", "labels"), [(0, [0, 1]), (0.9, [0, 255])])
def test_rmrnets_labels(tmp_path, least, labels):
    maps = [softmax_row([0.95, 0.05, 0], [0.2, 0.7, 0.1])]
    assert self_taught("rmrnet", tmp_path, maps, min_certainty=least)[1] == [[labels]]


def test_cbsts_labels_on_paper(tmp_path):
    """Over both images, half of each class gives the thresholds 0.9, 0.45 and 1."""
    first = softmax_row([0.95, 0.05, 0], [0.9, 0.1, 0], [0.52, 0.48, 0], [0.3, 0.45, 0.25])
    second = softmax_row([0.8, 0.1, 0.1], [0.3, 0.4, 0.3], [0, 0.01, 0.99])
    _, labels = self_taught("cbst", tmp_path, [first, second], target_share=(0.5, 0, 0.5))
    # The third pixel goes to its second class. The last class is too few to have a half.
    assert labels == [[[0, 0, 1, 1]], [[255, 255, 255]]]


@pytest.mark.parametrize(("number", "kept"), [(0, 20), (1, 25), (2, 30), (9, 50)])
def test_cbst_keeps_more_in_each_round(tmp_path, number, kept):
    tops = torch.linspace(0.5, 0.99, 100)
    maps = [torch.stack([tops, 1 - tops, 0 * tops])[:, None]]
    _, [[labels]] = self_taught("cbst", tmp_path, maps, number, rounds=10)
    assert labels == [255] * (100 - kept) + [0] * kept


@given(st.lists(st.tuples(st.integers(1, 64), st.integers(0, 2))), st.integers(0, 100))
def test_cbsts_thresholds_are_ranks(pixels, percent):
    tops, classes = torch.tensor(pixels).reshape(-1, 2).T
    found = cbst.thresholds(tops / 64, classes, 3, percent / 100)
    for index in range(3):
        ranked = [64, *sorted((top for top, own in pixels if own == index), reverse=True)]
        assert found[index] == ranked[percent * (len(ranked) - 1) // 100] / 64


def test_each_round_of_cbst_mixes_in_a_fresh_share_of_the_source(tmp_path):
    source = [Picture(f"source {n}", np.ones((8, 8))) for n in range(400)]
    maps = [torch.full((3, 8, 8), 1 / 3)] * 8
    seen = []
    for number, count in enumerate([12, 13, 14]):
        it, _ = self_taught("mrkld", tmp_path, maps, number, source=source, epochs=6, batch=2)
        assert [len(steps) for steps in it.rounds()] == [20, 21, 22]
        steps = it.rounds()[number]
        crops = [it.crop(position) for position in range(2 * steps.start, 2 * steps.stop)]
        names = [crop.frame.digest for crop in crops]
        assert [names.count(name) for name in set(names)] == [2] * (8 + count)
        for image, labels, is_target in map(it.sample, crops):
            assert (image[0, 0, 0], labels[0, 0]) == [(SOURCE_GREY, 1), (TARGET_GREY, 0)][
                +is_target.item()
            ]
        seen.append({name for name in names if name.startswith("source")})
    assert len(seen[0] & seen[1]) < 4


def test_cbst_centres_crops_on_rare_classes(tmp_path):
    maps = torch.zeros(3, 200, 300)
    maps[0], maps[:, 90:92, 100:102] = 1, torch.tensor([0.0, 0, 1])[:, None, None]
    it, _ = self_taught("cbst", tmp_path, [maps], crop=32, target_share=(1, 0, 1))
    centred = [2 in it.sample(it.crop(n))[1][15:18, 15:18] for n in range(100)]
    assert 70 <= sum(centred) <= 90


@pytest.mark.parametrize(("has_prior", "expected"), [(False, [0, 0]), (True, [1, 0])])
def test_the_spatial_prior_settles_doubts_by_place(tmp_path, has_prior, expected):
    source = [Picture("sky above road", [[1], [0]])]
    maps = [torch.tensor([0.55, 0.45, 0])[:, None, None].expand(3, 2, 1)]
    settings = {"source": source, "spatial_prior": has_prior, "target_share": (1, 0, 1)}
    assert np.ravel(self_taught("cbst", tmp_path, maps, **settings)[1]).tolist() == expected


def mrkld_loss(parts):
    it = method("mrkld", class_balance="released")
    it.preview(parts, Team())
    totals, weights = zip(*(it.loss(nn.Identity(), part) for part in parts), strict=True)
    return sum(totals) / sum(weights)


def test_mrklds_regulariser_on_paper():
    """Of a source image and a target image, each with one pixel that has no label."""
    logits = torch.cat([row([0.25, 0.25, 0.5], EVEN), row([0.5, 0.25, 0.25], [0.98, 0.01, 0.01])])
    part = [logits, torch.cat([ids(0, 255), ids(0, 255)]), torch.tensor([False, True])]
    plain = (log(4) + log(2)) / 2
    assert method("cbst").loss(nn.Identity(), part).mean.item() == pytest.approx(plain)
    pull = (log(2) + 2 * log(4)) / 3
    for parts in [[part], [[each[:1] for each in part], [each[1:] for each in part]]]:
        assert mrkld_loss(parts).item() == pytest.approx(plain + pull / 10)


def test_mrkld_is_at_its_best_on_a_smoothed_label():
    best = row([(1 + 0.1 / 3) / 1.1, 0.1 / 3 / 1.1, 0.1 / 3 / 1.1])
    mrkld_loss([[best, ids(0), torch.tensor([True])]]).backward()
    assert best.grad.abs().max() < 1e-6


def test_rmrnet_tries_again_for_a_crop_with_many_classes():
    labels = np.zeros((32, 100))
    labels[:11, 40] = range(11)
    shares = []
    for tries in (1, 10):
        it = method("mrnet", [Picture("", labels)], crop=32, rare_crops=0, crop_tries=tries)
        shares.append(np.mean([10 in begun(it).sample(it.crop(n))[1] for n in range(60)]))
    assert shares[0] < 0.65 < 0.95 < shares[1]


@given(st.sets(st.sampled_from([0, 1, 2, 7, 18, 255]), min_size=1), st.integers(0, 99))
def test_dacs_pastes_half_of_the_classes_whole(present, seed):
    labels = np.array([[*present]] * 2, np.uint8)
    is_pasted = dacs.half_of_the_classes(labels, np.random.default_rng(seed))
    assert is_pasted.sum(1).tolist() == [ceil(len(present) / 2)] * 2
    assert (is_pasted[0] == is_pasted[1]).all()


def test_dacs_mixes_images_and_disturbs_whole_batches():
    stripes = np.arange(3).repeat(16)[None].repeat(32, 0)
    it = begun(method("dacs", [Picture("", stripes)], [Picture("", stripes, TARGET_GREY)], batch=2))
    is_clean = []
    for position in range(400):
        source, labels, target, _, is_pasted, mixed = it.sample(it.crop(position))
        assert (source == SOURCE_GREY).all()
        assert (target == TARGET_GREY).all()
        assert len(set(labels[is_pasted])) == 2
        is_clean.append((mixed[..., 0] == np.where(is_pasted, SOURCE_GREY, TARGET_GREY)).all())
    assert 0.06 < np.mean(is_clean) < 0.18  # 0.2 times 0.5, and some blurs are too slight to show
    assert np.equal(is_clean[::2], is_clean[1::2]).mean() > 0.95  # by chance, 0.8


def test_dacs_loss_on_paper():
    """The first pixel is pasted, and the last is padding. Two of the three others are sure."""
    it = method("dacs")
    it.average = nn.Identity()
    target = row([0.97, 0.02, 0.01], [0.01, 0.98, 0.01], [0.02, 0.02, 0.96], [0.99, 0.005, 0.005])
    source, mixed = row(*[[0.25, 0.25, 0.5]] * 4), row(*[[0.125, 0.625, 0.25]] * 4)
    is_inside, is_pasted = ids(1, 1, 1, 0).bool(), ids(1, 0, 0, 0).bool()
    loss = it.loss(nn.Identity(), [source, ids(2, 2, 0, 255), target, is_inside, is_pasted, mixed])
    on_mixed = log(4) + 2 / 3 * (log(1.6) + log(4))
    assert loss.mean.item() == pytest.approx((2 * log(2) + log(4)) / 3 + on_mixed / 4)


def test_dacs_moving_average_on_paper():
    it, network = method("dacs"), nn.BatchNorm2d(1)
    it.average, found = nn.BatchNorm2d(1), []
    for it.step, value in [(0, 4), (1, 8), (2, 0), (500, 104)]:
        network.weight.data.fill_(value)
        network.running_mean.fill_(value)
        it.after_step(network)
        found.append(it.average.weight.item())
    assert found == pytest.approx([4, 6, 4, 5])
    assert it.average.running_mean == 0
