"""Prints where a simulated person looks in your webcam's picture. Start `gaze-streamer serve` first.

python webcam.py [CAMERA_NUMBER_OR_CLIP] [ws://HOST:PORT]
"""

import sys

import cv2

from gaze_client.blocking import Producer

source = sys.argv[1] if len(sys.argv) > 1 else "0"
url = sys.argv[2] if len(sys.argv) > 2 else "ws://127.0.0.1:8765"

camera = cv2.VideoCapture(int(source)) if source.isdigit() else cv2.VideoCapture(source)
if not camera.isOpened():
    sys.exit(f"cannot open the camera or clip {source}")

with Producer(url, "webcam", category="conversation") as stream:
    while True:
        has_frame, frame = camera.read()
        if not has_frame:
            break
        for fixation in stream.see(frame).fixations:
            print("{onset_ms:7.0f} ms at ({x:.0f}, {y:.0f}), on {label}".format(**fixation), flush=True)
