"""Open Gaze's data records, made from samples."""

from collections import deque
from collections.abc import Container

from streamer.server.opengaze.wire import Fields
from streamer.server.tracker import Sample

TICKS_A_SECOND = 10**9
MAX_WAITING_MARKERS = 256
# The head is not simulated: it sits still, at a usual place before the tracker's camera.
EYE_DISTANCE_M = 0.65
EYE_OFFSET_M = 0.032
CAMERA_PX_PER_MM = 4.3


class Recorder:
    def __init__(self, zero_s: float) -> None:
        self.user_data = "0"
        self.markers: deque[tuple[float, str]] = deque(maxlen=MAX_WAITING_MARKERS)  # each is for one record
        self._zero_s = zero_s
        self._count = 0
        self._last = Sample(zero_s)
        self._seen = Sample(zero_s, x=0.0, y=0.0, left_x=0.0, left_y=0.0, pupil_mm=0.0)  # held through a blink
        self._fixation = (0.0, 0.0)
        self._fixation_id = 0
        self._fixation_samples = 0
        self._fixation_start_s = zero_s
        self._fixation_end_s = zero_s
        self._blink_id = 0
        self._blink_duration_s = 0.0
        self._blink_starts_s: deque[float] = deque()

    def resume(self) -> None:
        """After a pause in the recording, whatever the eyes are doing counts as new."""
        self._last = Sample(self._last.time_s)

    def record(self, sample: Sample, enabled: Container[str]) -> Fields:
        """The fields of the groups whose ENABLE_SEND_ name is `enabled`."""
        self._count += 1
        self._follow_fixations(sample)
        self._follow_blinks(sample)
        self._last = sample
        if sample.valid:
            self._seen = sample
        marked = self.markers and self.markers[0][0] <= sample.time_s
        groups = self._groups(sample) | {"USER_DATA": {"USER": self.markers.popleft()[1] if marked else self.user_data}}
        return {name: value for group, fields in groups.items() if group in enabled for name, value in fields.items()}

    def _follow_fixations(self, sample: Sample) -> None:
        if not _fixating(sample):
            return
        if not _fixating(self._last):
            self._fixation_id += 1
            self._fixation_start_s = sample.time_s
        # A fixation's place is the mean of its samples, but in pursuit it keeps up with the eye.
        steady = _fixating(self._last) and sample.kind == "fixation"
        count = self._fixation_samples + 1 if steady else 1
        self._fixation_samples = count
        x, y = self._fixation
        best_x, best_y = _between_eyes(sample)
        self._fixation = x + (best_x - x) / count, y + (best_y - y) / count
        self._fixation_end_s = sample.time_s

    def _follow_blinks(self, sample: Sample) -> None:
        if sample.kind == "blink" and self._last.kind != "blink":
            self._blink_id += 1
            self._blink_starts_s.append(sample.time_s)
        elif sample.kind != "blink" and self._last.kind == "blink":
            self._blink_duration_s = sample.time_s - self._blink_starts_s[-1]
        while self._blink_starts_s and sample.kind != "blink" and self._blink_starts_s[0] < sample.time_s - 60:
            self._blink_starts_s.popleft()

    def _groups(self, sample: Sample) -> dict[str, Fields]:
        valid = sample.valid
        seen = self._seen
        best_x, best_y = _between_eyes(seen)
        fixation_x, fixation_y = self._fixation
        groups: dict[str, Fields] = {
            "COUNTER": {"CNT": self._count},
            "TIME": {"TIME": sample.time_s - self._zero_s},
            "TIME_TICK": {"TIME_TICK": round(sample.time_s * TICKS_A_SECOND)},
            "POG_FIX": {
                "FPOGX": fixation_x,
                "FPOGY": fixation_y,
                "FPOGS": self._fixation_start_s - self._zero_s,
                "FPOGD": self._fixation_end_s - self._fixation_start_s,
                "FPOGID": self._fixation_id,
                "FPOGV": _fixating(sample),
            },
            "POG_BEST": {"BPOGX": best_x, "BPOGY": best_y, "BPOGV": valid},
            "POG_AAC": {"APOGX": fixation_x, "APOGY": fixation_y, "APOGV": valid},
            "CURSOR": {"CX": 0.0, "CY": 0.0, "CS": 0},
            "BLINK": {
                "BKID": self._blink_id if sample.kind == "blink" else 0,
                "BKDUR": self._blink_duration_s,
                "BKPMIN": len(self._blink_starts_s),
            },
            "PUPILMM": {"LPMM": seen.pupil_mm, "LPMMV": valid, "RPMM": seen.pupil_mm, "RPMMV": valid},
        }
        pupil_px = seen.pupil_mm * CAMERA_PX_PER_MM
        pupil_m = seen.pupil_mm / 1000
        eyes = {"LEFT": (seen.left_x, seen.left_y, -EYE_OFFSET_M), "RIGHT": (seen.x, seen.y, EYE_OFFSET_M)}
        for side, (x, y, offset_m) in eyes.items():
            of_one_eye: dict[str, Fields] = {
                "POG": {"POGX": x, "POGY": y, "POGV": valid},
                "PUPIL": {"PCX": 0.5 + 4 * offset_m, "PCY": 0.5, "PD": pupil_px, "PS": 1.0, "PV": valid},
                "EYE": {"EYEX": offset_m, "EYEY": 0.0, "EYEZ": EYE_DISTANCE_M, "PUPILD": pupil_m, "PUPILV": valid},
            }
            for group, fields in of_one_eye.items():
                groups[f"{group}_{side}"] = {side[0] + name: value for name, value in fields.items()}
        return groups


def _between_eyes(sample: Sample) -> tuple[float, float]:
    return (sample.x + sample.left_x) / 2, (sample.y + sample.left_y) / 2


def _fixating(sample: Sample) -> bool:
    return sample.kind in ("fixation", "pursuit")
