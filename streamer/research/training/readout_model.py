"""The readout, which makes a frame's map of its channels. It ships as an ONNX graph, which `saliency/readout.py` runs.

    density = exp(a * log gaze + b * face + c . centre + liveliness * gain), scaled to a mean of 1, + capture

`gain` and `capture` come from a small convolutional network over the activity. The gain says how motion changes the
odds of what is there anyway. The capture is gaze that a moving or new thing takes wherever it is.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from streamer.categories import BUILT_IN
from streamer.saliency.activity import ACTIVITY_CHANNELS
from streamer.saliency.centre import CENTRE_CHANNELS
from streamer.saliency.content_models import CONTENT_CHANNELS

UNITS = 16
LEAK = 0.1  # without it, half of the units die early in training
FAINT_LEVELS = 0.1  # of change: less counts as none
BLUR_CELLS = 0.7  # of the activity, whose single cells are noisy, and of the capture, since gaze scatters
REACH_CELLS = 5  # the side of the neighbourhood that each cell sees: about four degrees
CAPTURE_SCALE = 4.0  # the log of the capture spans this much more than the gain, for weights of one size
MAX_LOG_CAPTURE = 12.0
CONTENT_TERMS = ("gaze", "face")
TERMS = CONTENT_TERMS + CENTRE_CHANNELS

# Ridge penalties. The content rests on far more scenes than the few clips that would change its weight.
STILL_PENALTY = 0.002
MOVING_PENALTY = 0.004
MOVING_CONTENT_PENALTY = 0.04
OWN_PENALTY = 0.01
NETWORK_PENALTY = 0.001

_LASTING = ACTIVITY_CHANNELS.index("lasting_change")


def _term(name: str) -> Tensor:
    return torch.tensor([float(term == name) for term in TERMS])


def _category(name: str) -> Tensor:
    return torch.tensor([[float(category == name)] for category in BUILT_IN])


def _blurred(planes: Tensor) -> Tensor:
    line = torch.exp(-0.5 * (torch.arange(-1, 2) / BLUR_CELLS) ** 2)
    kernel = torch.outer(line, line) / line.sum() ** 2
    channels = planes.shape[1]
    return functional.conv2d(planes, kernel.repeat(channels, 1, 1, 1), padding=1, groups=channels)


def _resized(planes: Tensor, like: Tensor) -> Tensor:
    return functional.interpolate(planes, like.shape[2:], mode="bilinear")


def _mean(planes: Tensor) -> Tensor:
    return planes.mean((2, 3), keepdim=True)


class ReadoutModel(nn.Module):
    """Each category's weights are shared ones plus its own. With all at zero the map is the network's."""

    def __init__(self) -> None:
        super().__init__()
        categories = len(BUILT_IN)
        self.still = nn.Parameter(torch.zeros(len(TERMS)))
        self.own_still = nn.Parameter(torch.zeros(categories, len(TERMS)))
        self.moving = nn.Parameter(torch.zeros(len(TERMS)))
        self.own_moving = nn.Parameter(torch.zeros(categories, len(TERMS)))
        # On video the weights also follow how much the watched places move, and the frame's width.
        self.by_change = nn.Parameter(torch.zeros(len(TERMS)))
        self.by_width = nn.Parameter(torch.zeros(len(TERMS)))
        self.own_carried_logit = nn.Parameter(torch.zeros(categories, 1))
        self.gain = nn.Parameter(0.05 * torch.randn(UNITS))
        self.own_gain = nn.Parameter(torch.zeros(categories, UNITS))

        self.local = nn.Conv2d(len(ACTIVITY_CHANNELS) + len(CONTENT_TERMS) + 2, UNITS, 1)
        self.overall = nn.Conv2d(2 * len(ACTIVITY_CHANNELS), UNITS, 1, bias=False)
        self.around = nn.Conv2d(UNITS, UNITS, REACH_CELLS, groups=UNITS)
        self.mix = nn.Conv2d(UNITS, UNITS, 1)
        self.capture = nn.Conv2d(UNITS, 1, 1)
        self.capture_by_edges = nn.Parameter(torch.zeros(2))
        nn.init.constant_(self.capture.bias, -0.5)

    def forward(
        self,
        content: Tensor,
        centre: Tensor,
        activity: Tensor,
        edges: Tensor,
        rim: Tensor,
        liveliness: Tensor,
        log_width: Tensor,
        category: Tensor,
    ) -> tuple[Tensor, Tensor]:
        """From the `graph_inputs` of n frames: (n, 1, rows, columns) densities that sum to 1, and the gains."""
        plane = dict(zip(CONTENT_CHANNELS, content.split(1, dim=1), strict=True))
        photograph, carried, page = (shares.index_select(0, category) for shares in self._gaze_shares())
        gaze = photograph * plane["photograph_gaze"] + carried * plane["carried_gaze"] + page * plane["webpage_gaze"]
        face = plane["face"]
        coarse_gaze = _resized(gaze.detach(), edges)

        # The activity of the places that draw the eye, beside a face's own, tells who speaks.
        activity = _blurred(activity.permute(0, 3, 1, 2).contiguous())
        means = torch.cat([_mean(activity * coarse_gaze) / _mean(coarse_gaze), _mean(activity)], 1)
        # Only conversations are alike enough to learn from a few clips where in a picture motion counts.
        sees_picture = _category("conversation")[..., None, None].index_select(0, category)
        picture = torch.cat([coarse_gaze.log() / 3, _resized(face, edges)], 1) * sees_picture
        inputs = torch.cat([picture, (activity + FAINT_LEVELS).log() / 2, rim], 1)
        units = functional.leaky_relu(self.local(inputs) + self.overall((means + FAINT_LEVELS).log()), LEAK)
        units = functional.leaky_relu(self.mix(units + self._around(units)), LEAK)

        still, moving, by_change, by_width = (table.index_select(0, category) for table in self._term_weights())
        watched_change = (means[:, _LASTING : _LASTING + 1] + 1).log()
        weights = still + liveliness * (moving + watched_change * by_change + log_width * by_width)
        power, face_weight, centre_weights = weights.split([1, 1, len(CENTRE_CHANNELS)], dim=1)
        gain_weights = (self.gain + self.own_gain)[..., None, None].index_select(0, category)
        gain = (units * (liveliness * gain_weights)).sum(1, keepdim=True)
        coarse = (centre.permute(0, 3, 1, 2) * centre_weights).sum(1, keepdim=True) + gain
        log_density = power * gaze.log() + face_weight * face + _resized(coarse, gaze)
        density = (log_density - log_density.amax((2, 3), keepdim=True)).exp()

        # Edges only scale the capture: as inputs of the units, they would let those tell the few clips apart.
        by_edges = self.capture_by_edges[0] * (edges + 1).log() + self.capture_by_edges[1] * (_mean(edges) + 1).log()
        capture = (CAPTURE_SCALE * (self.capture(units) + by_edges)).clamp(max=MAX_LOG_CAPTURE).exp()
        capture = capture * activity[:, _LASTING : _LASTING + 1]  # so there is none where nothing has changed
        capture = _blurred(capture)
        density = density + _resized(capture * _mean(density), gaze)
        return density / density.sum((2, 3), keepdim=True), gain

    def penalty(self) -> Tensor:
        is_content = sum(map(_term, CONTENT_TERMS))
        own_content = self.own_moving * is_content * (1 - _category("conversation"))
        layers = [layer.weight for layer in self.children()]
        groups = (
            (STILL_PENALTY, [self.still]),
            (MOVING_PENALTY, [self.moving]),
            (MOVING_CONTENT_PENALTY, [self.moving * is_content, own_content]),
            (OWN_PENALTY, [self.own_still, self.own_moving, self.own_carried_logit, self.own_gain]),
            (OWN_PENALTY, [self.by_change, self.by_width]),
            (NETWORK_PENALTY, [self.gain, self.capture_by_edges, *layers]),
        )
        return torch.stack([penalty * part.square().sum() for penalty, parts in groups for part in parts]).sum()

    def _around(self, units: Tensor) -> Tensor:
        """Left and right count alike. Making up and down alike too fits the recordings worse."""
        kernel = (self.around.weight + self.around.weight.flip(3)) / 2
        return functional.conv2d(units, kernel, self.around.bias, padding=REACH_CELLS // 2, groups=UNITS)

    def _gaze_shares(self) -> list[Tensor]:
        """(categories, 1, 1, 1) each: the shares of the photograph's, the carried and the web page's gaze."""
        page = _category("webpage")
        carried = (1 - page) * self.own_carried_logit.sigmoid()
        return [shares[..., None, None] for shares in (1 - page - carried, carried, page)]

    def _term_weights(self) -> list[Tensor]:
        """(categories, TERMS, 1, 1) for stills, and three to add on video: as they are, by change and by width."""
        page = _category("webpage")
        # A page shares nothing with photographs, and is still read as a page when it scrolls. Nothing else leans left.
        shared = (1 - page) * (1 - _term("rightward"))
        own = (shared + page) * (1 - _category("conversation"))  # there are no recordings of still conversations
        still = _term("gaze") + shared * self.still + own * self.own_still
        on_video = self.moving + self.own_moving, self.by_change, self.by_width
        return [table[..., None, None] for table in (still, *(shared * weights for weights in on_video))]
